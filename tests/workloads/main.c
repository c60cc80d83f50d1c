#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
	{ "second-wall", start_second_wall,
	  "'compress' limits a pipeline, with 'upload' close behind" },
	{ "equal-stages", start_equal_stages, "two stages that compute equally long" },
	{ "sleepy-pool", start_sleepy_pool, "a pool that sleeps, beside an unrelated busy thread" },
	{ "paced", start_paced, "a producer that keeps a rate, and a consumer with time to spare" },
	{ "phases", run_phases, "a loader that sleeps, and then a sorter that computes" },
	{ "rwlock", start_rwlock, "workers that now and then sleep under a write lock" },
	{ "barrier", start_barrier, "four solvers meet at a barrier; the fourth is slow" },
	{ "deadlock", start_deadlock, "two threads come to take two locks in opposite orders" },
	{ "per-request", start_thread_per_request,
	  "a thread for each request, four at once; they sleep" },
	{ "serial-bound", start_serial_bound, "fork and join, mostly in the serial step" },
	{ "core-bound", start_core_bound, "fork and join, with eight tasks that compute" },
	{ "processes", start_processes,
	  "three processes joined by pipes; 'transform' limits them" },
	{ "event-loop", start_event_loop, "an epoll loop that sleeps on each request" },
	{ "herd", start_herd, "each job wakes a whole pool; eased, it wakes one worker" },
	{ "retries", start_retries, "a client waits for a slow server in short timed waits" },
	{ "compaction", run_compaction, "many short writes, and a rare long compaction" },
	{ "spin-lock", start_spin_lock, "one updater spins, and says so, while the other sleeps" },
	{ "lookups", start_lookups, "small direct reads from ARGUMENT, one at a time" },
	{ "scans", start_scans, "large direct reads from ARGUMENT, four at a time" },
	{ "long-queue", start_long_queue, "200 workers queue for a mutex whose holder computes" },
	{ "idle-pool", start_idle_pool, "'mutex', beside 200 threads in pause()" },
	{ "exit-path", run_exit_path, "one job after another sleeps; its idle helper dies last" },
	{ "jitter", start_jitter, "a server sleeps for a random time in each request" },
	{ "ping-pong", start_ping_pong, "a client, and a server that computes, on one CPU" },
	{ "appends", run_appends, "1000 appends to the file ARGUMENT, each with fdatasync" },
	{ "one-place", start_one_place,
	  "one sleep; ARGUMENT is unrolled, recursive, afar or unfair" },
	{ "nagle", start_nagle, "a server writes each reply in two parts, without TCP_NODELAY" },
	{ "lossy", start_lossy, "one request in 32 is lost on its way to the server" },
	{ "backlog", start_backlog, "bursts of 16 connections meet an accept queue of 4" },
	{ "small-window", start_small_window, "an upload through a receive buffer of 4 KiB" },
	{ "resolver", start_resolver, "each job looks the name backend.test up" },
	{ "fdtable", start_fdtable, "each job opens 600 sockets, beside a second thread" },
	{ "watcher", start_watcher, "each job opens and closes an inotify instance" },
	{ "big-fork", start_big_fork, "a process of 512 MiB starts jobs by fork" },
	{ "faults", start_faults, "each job touches 4 MiB of fresh memory" },
	{ "sweeper", start_sweeper, "goes round 48 MiB of memory" },
	{ "mapped", start_mapped, "reads the file ARGUMENT here and there, through mmap" },
	{ "inode", start_inode, "two threads overwrite their own parts of the file ARGUMENT" },
	{ "dirtier", start_dirtier, "overwrites the file ARGUMENT as fast as it may" },
	{ "mmap-lock", start_mmap_lock, "two threads call mprotect on memory of their own" },
	{ "tiers", start_tiers,
	  "clients, workers and a backend; ARGUMENT is workers, pool, lock or callers" },
	{ "service", start_service, "one tier of a service across hosts; see services.c" },
	{ "clients", run_clients, "load for such a service; prints its rate and latencies" },
	{ "clock", run_clock, "answers each byte of its input with the monotonic time" },
	{ "idle", NULL, "nothing but the idle pool and the housekeeper that every case has" },
	{ 0 },
};

static int usage(void)
{
	fputs("Usage: workload [--eased] [--rate] CASE SECONDS [ARGUMENT]\n"
	      "In the lab's cases --eased eases the limit, and --rate prints operations a "
	      "second.\n",
	      stderr);
	for (const struct workload *workload = workloads; workload->name; workload++)
		fprintf(stderr, "  %-12s %s\n", workload->name, workload->help);
	return 2;
}

int main(int argc, char **argv)
{
	atomic_long operations = 0;
	long skipped_us = 0;
	struct settings settings = { .start_us = now_us(),
				     .skipped_us = &skipped_us,
				     .operations = &operations };
	for (; argc > 1 && argv[1][0] == '-'; argc--, argv++) {
		if (strcmp(argv[1], "--eased") == 0)
			settings.eased = true;
		else if (strcmp(argv[1], "--rate") == 0)
			settings.prints_rate = true;
		else
			return usage();
	}
	for (const struct workload *workload = workloads; argc > 2 && workload->name; workload++) {
		if (strcmp(workload->name, argv[1]) != 0)
			continue;
		settings.seconds = strtod(argv[2], NULL);
		settings.argument = argc > 3 ? argv[3] : "";
		spawn_decoys();
		if (workload->start)
			workload->start(&settings);
		sleep_us((long)(settings.seconds * 1e6));
		finish(&settings);
	}
	return usage();
}
