/*
 * The thresholds that dependencies, verdicts and gains go by, with their reasons.
 * './run lab --sensitivity' moves
 * each and lists the answers that flip; one that flips many wants a better mechanism.
 */
#pragma once

#include "common/error.h"

/* clang-format off */
#define POLICY_EACH(X) \
	/* Finding that there is no work takes less than this, and hardly any real work does. */ \
	X(brief_run_ns, 100e3) \
	/* What happens less often than this may be start-up or chance. */ \
	X(least_repeats, 20) \
	/* A thread polls if this share of its waits are timeouts that lead to nothing. */ \
	X(polling_share, 0.8) \
	/* Timeouts at a futex belong to a lock if peers end this many waits there for each. */ \
	X(lock_handovers, 0.1) \
	/* Start-up and shutdown wake everyone at once. Work recurs in this many 64ths of the time. */ \
	X(recurring_spread, 4) \
	/* Waits that take this share of a life are a dependency, however seldom they come. */ \
	X(dependency_share, 0.2) \
	/* So are waits this frequent, against the group's most frequent: each job has one. */ \
	X(frequent_share, 0.25) \
	/* Less of a life or a path than this cannot hold anything up. */ \
	X(negligible_share, 0.01) \
	/* A group that runs or does I/O for less of the time is housekeeping. */ \
	X(active_share, 0.05) \
	/* Flows rank by hand-offs, or every hog would lead. A busy second counts as this many. */ \
	X(handoffs_a_busy_second, 10) \
	/* A group or a flow with less of the leader's activity only tags along. */ \
	X(core_share, 0.1) \
	/* Only a quota takes the CPU from a thread and then leaves it idle for this long. */ \
	X(throttled_idle_ns, 1e6) \
	/* A call that waits for the disk for less of its time, as a buffered write, is CPU work. */ \
	X(call_device_share, 0.2) \
	/* Easing a shorter phase would gain too little to be worth a finding. */ \
	X(least_phase, 0.15) \
	/* A phase's leader has this many times the share that it has next door. Noise has less. */ \
	X(phase_contrast, 2.5) \
	/* Shutting down makes threads wait in new ways, so a replay leaves out this much. */ \
	X(replay_tail, 0.03) \
	/* Something else is in the way once it takes this much of a saving. */ \
	X(wall_loss, 0.2) \
	/* With this share of the time lost, a replay misses too many dependencies. */ \
	X(lost_share, 0.1) \
	/* What has this share outweighs all the rest together. */ \
	X(dominant_share, 0.5) \
	/* Less of the path is not worth acting on: halving it gives under x1.12. */ \
	X(leading_share, 0.2) \
	/* Of two threads on one lock, each waits a little less than half of its life. */ \
	X(serialised_share, 0.4) \
	/* A thread, a device or a machine this busy has no room to speak of. */ \
	X(saturated_share, 0.85) \
	/* Sleeps that make up for delays correlate with them by -0.5 or more; plain ones by 0. */ \
	X(clock_correlation, 0.25) \
	/* Chance seldom gives a correlation of this many standard errors. */ \
	X(clock_significance, 2.5) \
	/* A fixed sleep varies by far less than this share of its length, a random one by more. */ \
	X(varied_sleep, 0.5) \
	/* A wait that is open for this much of the end is no pause between two jobs. */ \
	X(stopped_share, 0.2) \
	/* Less than this is a few time slices: no trace to go by, and 20 of them no stop. */ \
	X(least_observed_ns, 5e6) \
	/* Work queues once this many requests wait on average. Hand-overs alone make far fewer. */ \
	X(queued_requests, 0.5) \
	/* A smaller gain from more workers is within the error of the estimate. */ \
	X(least_gain, 1.2) \
	/* Below this depth, a busy disk is being fed one request at a time. */ \
	X(deep_queue, 1.5) \
	/* A lock that is waited for this long is held across a wait, or for a whole time slice. */ \
	X(long_hold_ns, 1e6) \
	/* Forking a small process takes a tenth of this. The rest is the copying of page tables. */ \
	X(big_fork_ns, 1e6) \
	/* A request that makes this many calls is fetching one row or one key at a time. */ \
	X(chatty_calls, 5) \
	/* Most of a job this short is the cost of taking it and answering it. */ \
	X(small_job_ns, 200e3) \
	/* A request is slow at this many times the median. Queueing alone often doubles it. */ \
	X(slow_factor, 3) \
	/* And only this far beyond the median: being preempted once costs up to that much. */ \
	X(slow_margin_ns, 2e6) \
	/* Without requests to go by, a shorter hold-up is not told from a long time slice. */ \
	X(least_stall_ns, 10e6) \
	/* A person notices a delay this long, so one is enough to report. */ \
	X(grave_stall_ns, 100e6) \
	/* Paced programs were first misread when a hypervisor withheld this much. */ \
	X(stolen_share, 0.05)
/* clang-format on */

#define POLICY_MEMBER(name, value) double name;
#define POLICY_VALUE(name, value) .name = (value),

struct policy {
	POLICY_EACH(POLICY_MEMBER)
};

#define DEFAULT_POLICY                    \
	{                                 \
		POLICY_EACH(POLICY_VALUE) \
	}

/* Parses NAME=VALUE into a struct policy. */
struct error *option_policy(const char *text, void *field);
/* One NAME=VALUE a line. */
void policy_write(const struct policy *policy, FILE *out);
