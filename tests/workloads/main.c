#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/cases.h"

static const struct workload {
	const char *name;
	void (*start)(const struct settings *settings);
	const char *help;
} workloads[] = {
	{ "pipeline", start_pipeline, "three stages; 'compress' limits them, on the CPU" },
	{ "mutex", start_mutex, "four workers that sleep while they hold a mutex" },
	{ "convoy", start_convoy, "the same with ARGUMENT workers" },
	{ "spinner", start_spinner, "one thread that only computes" },
	{ "paper", start_paper,
	  "A feeds B, which syncs the file ARGUMENT; B and the disk limit it" },
	{ "reads", start_reads,
	  "direct reads from ARGUMENT, beside a thread that takes the interrupts" },
	{ "loopback", start_loopback, "a client and a slow server over TCP" },
	{ "sender", start_sender, "sends to a receiver at the address ARGUMENT as fast as it can" },
	{ "receiver", start_receiver, "takes what a sender sends to the address ARGUMENT" },
	{ "locks", start_locks, "eight workers that sleep under one of two global locks" },
	{ "fsync", start_fsync, "one thread that syncs the file ARGUMENT" },
	{ "hot", start_hot, "two stages; the second is mostly in one function" },
	{ "stall", start_stall, "a flood of short waits, and a 50 ms stall once a second" },
	{ "namesakes", start_namesakes, "five threads with one name and two jobs" },
	{ "idle", NULL, "nothing but the idle pool and the housekeeper that every case has" },
	{ 0 },
};

int main(int argc, char **argv)
{
	for (const struct workload *workload = workloads; argc > 2 && workload->name; workload++) {
		if (strcmp(workload->name, argv[1]) != 0)
			continue;
		struct settings settings = { strtod(argv[2], NULL), argc > 3 ? argv[3] : "" };
		spawn_decoys();
		if (workload->start)
			workload->start(&settings);
		sleep_us((long)(settings.seconds * 1e6));
		_exit(EXIT_SUCCESS);
	}
	fputs("Usage: workload CASE SECONDS [ARGUMENT]\n", stderr);
	for (const struct workload *workload = workloads; workload->name; workload++)
		fprintf(stderr, "  %-10s %s\n", workload->name, workload->help);
	return 2;
}
