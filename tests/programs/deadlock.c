/*
 * deadlock thread|child SECONDS: two threads wait at each of two locks, for ever. Meanwhile another
 * thread computes, or a forked child's threads take turns at their own copy of one lock.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *take(void *lock)
{
	pthread_mutex_lock(lock);
	return NULL;
}

static void *take_turns(void *lock)
{
	for (;;) {
		pthread_mutex_lock(lock);
		usleep(2000);
		pthread_mutex_unlock(lock);
		usleep(200);
	}
	return NULL;
}

static void *compute(void *unused)
{
	for (volatile unsigned long rounds = 0;;)
		rounds++;
	return unused;
}

static void start(void *(*body)(void *), void *argument)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, body, argument) != 0)
		exit(1);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
	if (strcmp(argv[1], "thread") == 0)
		start(compute, NULL);
	if (strcmp(argv[1], "child") == 0 && fork() == 0) {
		start(take_turns, locks);
		start(take_turns, locks);
	} else {
		take(locks);
		take(locks + 1);
		for (int i = 0; i < 4; i++)
			start(take, locks + i % 2);
	}
	sleep(strtoul(argv[2], NULL, 10));
	_exit(0);
}
