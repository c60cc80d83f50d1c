/* Cases in which threads wait only for each other. */
#include <stdlib.h>

#include "tests/workloads/cases.h"

struct stage {
	struct queue *in, *out;
	long work_us;
};

static void run_stage(void *argument)
{
	const struct stage *stage = argument;
	for (;;) {
		if (stage->in)
			queue_take(stage->in);
		compute_us(stage->work_us);
		if (stage->out)
			queue_put(stage->out);
	}
}

static void spawn_stage(const char *name, struct stage stage)
{
	struct stage *kept = malloc(sizeof(stage));
	require(kept, "malloc");
	*kept = stage;
	spawn(name, run_stage, kept);
}

void start_pipeline(const struct settings *settings)
{
	(void)settings;
	struct queue *raw = queue_new(), *packed = queue_new();
	spawn_stage("parse", (struct stage){ NULL, raw, 500 });
	spawn_stage("compress", (struct stage){ raw, packed, 4000 });
	spawn_stage("store", (struct stage){ packed, NULL, 500 });
}

static void work_under_lock(void *lock)
{
	for (;;) {
		pthread_mutex_lock(lock);
		sleep_us(3000);
		pthread_mutex_unlock(lock);
		compute_us(200);
	}
}

static void spawn_workers(int count)
{
	spawn_pool("worker", count, work_under_lock, &queue_new()->lock);
}

void start_mutex(const struct settings *settings)
{
	(void)settings;
	spawn_workers(4);
}

void start_convoy(const struct settings *settings)
{
	spawn_workers((int)strtol(settings->argument, NULL, 10));
}

void start_spinner(const struct settings *settings)
{
	(void)settings;
	spawn_stage("spinner", (struct stage){ NULL, NULL, 1000000 });
}
