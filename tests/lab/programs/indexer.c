/* indexer: many threads compute together for a moment, and then all rest. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum {
	THREADS = 16,
	PERIOD_US = 800000,
	BURST_US = 60000,
};

static long into_period_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (now.tv_sec * 1000000 + now.tv_nsec / 1000) % PERIOD_US;
}

static void *index_in_bursts(void *unused)
{
	for (;;) {
		long passed = into_period_us();
		if (passed >= BURST_US)
			usleep(PERIOD_US - passed);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&thread, NULL, index_in_bursts, NULL) != 0)
			return 1;
	pause();
}
