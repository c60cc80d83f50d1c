/* Uses whywait.h as a user would. It is both C and C++. Usage: marked MODE COUNT */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/whywait.h"

static void fetch(void)
{
	WHYWAIT_SCOPE("inner");
	usleep(1000);
}

static void serve(long count, const char *name)
{
	for (long i = 0; i < count; i++) {
		WHYWAIT_SCOPE("outer");
		fetch();
		whywait_progress(name);
	}
}

static void serve_in_two_processes(long count)
{
	whywait_progress("parent");
	pid_t child = fork();
	serve(count, child ? "parent" : "child");
	if (child)
		waitpid(child, NULL, 0);
}

/* As a stray pointer would. */
static void scribble(long count)
{
	serve(20, "before");
	uint64_t *words = (uint64_t *)(void *)whywait_process_1_->ring, noise = 1;
	for (long i = 0; i < count; i++) {
		for (size_t at = 0; at < sizeof(struct whywait_ring) / sizeof(*words); at++)
			words[at] = noise = noise * 6364136223846793005U + 1;
		usleep(5000);
	}
}

static void *serve_in_a_thread(void *count)
{
	serve(strtol((const char *)count, NULL, 10), "request");
	return NULL;
}

static void serve_without_main_thread(char *count)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, serve_in_a_thread, count) == 0)
		pthread_exit(NULL);
}

static void *end_request(void *id)
{
	whywait_request_end(*(uint64_t *)id);
	return NULL;
}

/* One request takes that long, and ends on another thread, while quick ones come and go. */
static void serve_slowly(long milliseconds, int ends)
{
	uint64_t slow_id = UINT64_MAX;
	whywait_request_begin(slow_id);
	for (long i = 0; i < milliseconds / 10; i++) {
		whywait_request_begin(i % 3);
		usleep(10000);
		whywait_request_end(i % 3);
	}
	pthread_t thread;
	if (!ends)
		pause();
	else if (pthread_create(&thread, NULL, end_request, &slow_id) == 0)
		pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	long count = strtol(argv[2], NULL, 10);
	if (strcmp(argv[1], "fork") == 0)
		serve_in_two_processes(count);
	else if (strcmp(argv[1], "scribble") == 0)
		scribble(count);
	else if (strcmp(argv[1], "no-main") == 0)
		serve_without_main_thread(argv[2]);
	else if (strcmp(argv[1], "slow") == 0 || strcmp(argv[1], "hang") == 0)
		serve_slowly(count, strcmp(argv[1], "slow") == 0);
	else
		serve(count, "request");
	return 0;
}
