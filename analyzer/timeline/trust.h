/*
 * How far an input can be trusted. It is checked against what holds in every whole trace, and the
 * share of violations decides.
 */
#pragma once

#include "analyzer/input/input.h"

enum trust_check {
	CHECK_TIME_ORDER,  /* An event is not earlier than the one before it. */
	CHECK_THREAD_IDS,  /* A switch is logged by the thread that leaves. */
	CHECK_SWITCH_PAIR, /* The thread on a CPU is the one that entered it. */
	CHECK_WOKEN,       /* A sleeper is woken before it runs. */
	CHECK_RUNS,        /* A thread that was woken runs before it is woken again. */
	CHECK_CONTEXT,     /* A timer or an interrupt handler runs in an interrupt. */
	CHECK_COUNT,
};

enum trust_level {
	TRUST_WHOLE,
	TRUST_DOUBTFUL, /* An answer needs a warning. */
	TRUST_UNUSABLE, /* Its states and durations mean nothing. */
};

/* The likeliest cause of the violations. */
enum trust_reason {
	REASON_NONE,
	REASON_NO_SWITCHES,
	REASON_DISORDER,
	REASON_NO_THREAD_IDS,
	REASON_LOST_EVENTS,
	REASON_SOME_THREADS,
	REASON_SOME_CPUS,
	REASON_SOME_EVENTS,
	REASON_WRONG_FLAGS,
};

struct trust_count {
	uint64_t checked, violated;
};

/* Zeroed, nothing has been checked. */
struct trust {
	struct trust_count counts[CHECK_COUNT];
	uint64_t entries_by_unseen; /* Unpaired entries, of threads that never leave a CPU. */
	uint32_t switching_cpus;
	int64_t whole_from_ns; /* What came before is left out: some CPU's events were overwritten.
				*/

	/* The judgement. */
	enum trust_level level;
	enum trust_reason reason;
	enum trust_check failed; /* The check that the reason rests on. */
};

static inline void trust_count(struct trust *trust, enum trust_check check, bool holds)
{
	trust->counts[check].checked++;
	trust->counts[check].violated += !holds;
}

/* Sets the judgement, once the input has been read to its end. */
void trust_judge(struct trust *trust, const struct input_facts *facts);
