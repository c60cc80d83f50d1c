/*
 * Waits for a pipe, a mutex, a condition variable and fsync. It prints its pid, then how long
 * each read from the pipe took: a child answers after a known delay.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef STRETCH
#define STRETCH 1
#endif

enum {
	ROUNDS = 8,
	STEP_US = 4000 * STRETCH,
};

static void require(int is_fine, const char *what)
{
	if (!is_fine)
		err(1, "%s", what);
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Returns once the main thread of the process is asleep, so that it is sure to wait. */
static void await_sleep(pid_t pid)
{
	char path[64], state = 0;
	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	while (state != 'S') {
		usleep(200);
		FILE *file = fopen(path, "r");
		require(file && fscanf(file, "%*s %*s %c", &state) == 1, path);
		fclose(file);
	}
}

static __attribute__((noinline)) void fetch_answer(int fd)
{
	char byte;
	double start = now();
	require(read(fd, &byte, 1) == 1, "read");
	printf("%.9f\n", now() - start);
}

static void wait_for_pipe(void)
{
	int answers[2], questions[2];
	require(pipe(answers) == 0 && pipe(questions) == 0, "pipe");
	pid_t child = fork();
	require(child >= 0, "fork");
	for (int round = 1; round <= ROUNDS; round++) {
		char byte = 0;
		if (child) {
			require(write(questions[1], &byte, 1) == 1, "write");
			fetch_answer(answers[0]);
			continue;
		}
		require(read(questions[0], &byte, 1) == 1, "read");
		await_sleep(getppid());
		usleep(round * STEP_US);
		require(write(answers[1], &byte, 1) == 1, "write");
	}
	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

struct meeting {
	pthread_mutex_t gate, lock;
	pthread_cond_t changed;
	_Atomic int stage;
};

static void advance_when_asleep(struct meeting *meeting, int stage)
{
	while (meeting->stage != stage)
		usleep(200);
	await_sleep(getpid());
	usleep(8 * STEP_US);
	meeting->stage++;
}

static void *keep_waiting(void *argument)
{
	struct meeting *meeting = argument;
	pthread_mutex_lock(&meeting->gate);
	meeting->stage = 1;
	advance_when_asleep(meeting, 2);
	pthread_mutex_unlock(&meeting->gate);
	advance_when_asleep(meeting, 4);
	pthread_cond_signal(&meeting->changed);
	return NULL;
}

static void wait_for_thread(void)
{
	struct meeting meeting = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
				   PTHREAD_COND_INITIALIZER, 0 };
	pthread_t thread;
	require(pthread_create(&thread, NULL, keep_waiting, &meeting) == 0, "pthread_create");
	while (meeting.stage != 1)
		usleep(200);
	meeting.stage = 2;
	pthread_mutex_lock(&meeting.gate);
	pthread_mutex_lock(&meeting.lock);
	meeting.stage = 4;
	while (meeting.stage == 4)
		pthread_cond_wait(&meeting.changed, &meeting.lock);
	pthread_join(thread, NULL);
}

static void wait_for_disk(void)
{
	int fd = open("known_waits.log", O_WRONLY | O_CREAT, 0600);
	for (int round = 0; round < ROUNDS; round++)
		require(write(fd, "line\n", 5) == 5 && fsync(fd) == 0, "fsync");
}

int main(void)
{
	printf("%d\n", getpid());
	wait_for_pipe();
	wait_for_thread();
	wait_for_disk();
	return 0;
}
