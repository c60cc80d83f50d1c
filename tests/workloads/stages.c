/* Cases that are made of stages. */
#include "tests/workloads/stages.h"

#include <time.h>

#include "tests/workloads/cases.h"

static void run_stage(void *argument)
{
	for (const struct stage *stage = argument;;) {
		if (stage->in)
			queue_take(stage->in);
		compute_us(stage->compute_us);
		if (stage->sleep_us)
			sleep_us(stage->sleep_us);
		if (stage->counted)
			count_operation(stage->counted);
		if (stage->out)
			queue_put(stage->out);
	}
}

void spawn_stage(const char *name, struct stage stage)
{
	spawn(name, run_stage, KEEP(stage));
}

void spawn_stages(const char *stem, int count, struct stage stage)
{
	spawn_pool(stem, count, run_stage, KEEP(stage));
}

void start_pipeline(const struct settings *settings)
{
	struct queue *raw = queue_new(), *packed = queue_new();
	spawn_stage("parse", (struct stage){ NULL, raw, 500, 0, NULL });
	spawn_stage("compress", (struct stage){ raw, packed, eased(settings, 4000), 0, NULL });
	spawn_stage("store", (struct stage){ packed, NULL, 500, 0, settings });
}

void start_second_wall(const struct settings *settings)
{
	struct queue *raw = queue_new(), *packed = queue_new();
	spawn_stage("parse", (struct stage){ NULL, raw, 300, 0, NULL });
	spawn_stage("compress", (struct stage){ raw, packed, eased(settings, 4000), 0, NULL });
	spawn_stage("upload", (struct stage){ packed, NULL, 0, 3000, settings });
}

void start_equal_stages(const struct settings *settings)
{
	struct queue *frames = queue_new();
	spawn_stage("decode", (struct stage){ NULL, frames, 3000, 0, NULL });
	spawn_stage("encode", (struct stage){ frames, NULL, eased(settings, 3000), 0, settings });
}

void start_spinner(const struct settings *settings)
{
	spawn_stage("spinner", (struct stage){ NULL, NULL, 1000, 0, settings });
}

void start_sleepy_pool(const struct settings *settings)
{
	struct queue *jobs = queue_new();
	struct stage fetch = { jobs, NULL, 50, eased(settings, 8000), settings };
	spawn_stage("feeder", (struct stage){ NULL, jobs, 100, 0, NULL });
	spawn_stages("fetcher", 3, fetch);
	spawn_stage("cruncher", (struct stage){ NULL, NULL, 1000000, 0, NULL });
}

static void keep_pace(void *queue)
{
	for (long due_us = now_us();; queue_put(queue)) {
		due_us += 5000;
		struct timespec due = timespec_of(due_us);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		compute_us(100);
	}
}

void start_paced(const struct settings *settings)
{
	struct queue *jobs = queue_new();
	spawn("producer", keep_pace, jobs);
	spawn_stage("consumer", (struct stage){ jobs, NULL, eased(settings, 1500), 0, settings });
}

/* Hands a new stage this many tokens, one at a time. */
static void call_stage(const char *name, struct stage stage, long times)
{
	stage.in = queue_new();
	stage.out = queue_new();
	spawn_stage(name, stage);
	for (long i = 0; i < times; i++) {
		compute_us(100);
		queue_put(stage.in);
		queue_take(stage.out);
	}
}

void run_phases(const struct settings *settings)
{
	long items = (long)(settings->seconds * 100);
	call_stage("loader", (struct stage){ .sleep_us = 3000 }, items);
	call_stage("sorter",
		   (struct stage){ .compute_us = eased(settings, 6000), .counted = settings },
		   items);
	finish(settings);
}
