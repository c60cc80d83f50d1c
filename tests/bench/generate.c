/* Makes recordings larger or wider than a small machine can. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "tests/bench/forgery.h"
#include "tests/bench/ring.h"

enum {
	FIRST_TID = 1000,
	SLEEPING = 1,
	DEAD = 0x10,
};

struct plot {
	struct forgery *forgery;
	uint32_t threads, cpus;
	uint64_t events, noise;
	int64_t now_ns;
};

/* Moves on by about that long. */
static int64_t after(struct plot *plot, int64_t ns)
{
	plot->noise = plot->noise * 6364136223846793005U + 1442695040888963407U;
	return plot->now_ns += ns / 2 + (int64_t)(plot->noise >> 33) % ns;
}

/* The threads hand one lock round in turn, so each waits behind all the others. */
static void convoy(struct plot *plot)
{
	forge_switch(plot->forgery, 0, 0, 0, FIRST_TID);
	for (uint64_t turn = 1; forgery_events(plot->forgery) < plot->events; turn++) {
		uint32_t cpu = (turn - 1) % plot->cpus;
		int32_t next = FIRST_TID + (int32_t)(turn % plot->threads);
		if (turn < plot->threads)
			forge_birth(plot->forgery, after(plot, 20000), cpu, next);
		else
			forge_waking(plot->forgery, after(plot, 20000), cpu, next);
		forge_switch(plot->forgery, after(plot, 1000), cpu, SLEEPING, 0);
		forge_switch(plot->forgery, after(plot, 1000), turn % plot->cpus, 0, next);
	}
}

static void call(struct plot *plot, uint32_t cpu, int32_t child, bool is_last)
{
	forge_switch(plot->forgery, after(plot, 1000), 0, SLEEPING, 0);
	forge_switch(plot->forgery, after(plot, 1000), cpu, 0, child);
	forge_waking(plot->forgery, after(plot, 20000), cpu, FIRST_TID);
	forge_switch(plot->forgery, after(plot, 1000), cpu, is_last ? DEAD : SLEEPING, 0);
	forge_switch(plot->forgery, after(plot, 1000), 0, 0, FIRST_TID);
}

/* One thread starts the others in turn, and calls each until it has had its share. */
static void churn(struct plot *plot)
{
	uint64_t calls = GREATER(plot->events / plot->threads / 6, 1);
	forge_switch(plot->forgery, 0, 0, 0, FIRST_TID);
	for (int32_t child = FIRST_TID + 1; child <= FIRST_TID + (int32_t)plot->threads; child++) {
		for (uint64_t i = 0; i < calls; i++) {
			(i ? forge_waking : forge_birth)(plot->forgery, after(plot, 5000), 0,
							 child);
			call(plot, 1 + child % (plot->cpus - 1), child, i + 1 == calls);
		}
	}
}

int main(int argc, char **argv)
{
	struct plot plot = { 0 };
	if (argc == 6)
		plot = (struct plot){ .threads = strtoul(argv[3], NULL, 10),
				      .cpus = strtoul(argv[4], NULL, 10),
				      .events = strtoull(argv[5], NULL, 10) };
	if (plot.threads < 2 || plot.cpus < 2) {
		fputs("Usage: generate FOLDER convoy|churn THREADS CPUS EVENTS\n"
		      "       generate FOLDER hosts HOSTS CPUS EVENTS_A_HOST\n",
		      stderr);
		return 2;
	}
	if (strcmp(argv[2], "hosts") == 0) {
		printf("%llu\n", (unsigned long long)ring_forge(argv[1], plot.threads, plot.cpus,
								plot.events));
		return 0;
	}
	plot.forgery = forgery_open(argv[1], plot.cpus);
	(strcmp(argv[2], "churn") == 0 ? churn : convoy)(&plot);
	printf("%llu\n", (unsigned long long)forgery_events(plot.forgery));
	forgery_finish(plot.forgery, after(&plot, 1000));
	return 0;
}
