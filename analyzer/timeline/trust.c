#include "analyzer/timeline/trust.h"

#include "common/units.h"

/* One violation may be a race in the kernel, however few the events. */
enum {
	LEAST_VIOLATIONS = 2
};

/*
 * The shares of violations from which a trace is doubtful, and unusable. A whole trace has a few
 * unwoken sleepers: some kernels log a sleep that a pending signal called off.
 */
static const struct tolerance {
	double doubtful, unusable;
} tolerances[CHECK_COUNT] = {
	[CHECK_TIME_ORDER] = { 0.02, 0.2 },  [CHECK_THREAD_IDS] = { 0, 0.02 },
	[CHECK_SWITCH_PAIR] = { 0.02, 0.2 }, [CHECK_WOKEN] = { 0.05, 0.25 },
	[CHECK_RUNS] = { 0.05, 0.25 },       [CHECK_CONTEXT] = { 0.02, 0.2 },
};

static enum trust_level level_of(const struct trust *trust, enum trust_check check)
{
	const struct trust_count *count = &trust->counts[check];
	double share = RATIO(count->violated, count->checked);
	if (count->violated < LEAST_VIOLATIONS || share < tolerances[check].doubtful)
		return TRUST_WHOLE;
	return share < tolerances[check].unusable ? TRUST_DOUBTFUL : TRUST_UNUSABLE;
}

static enum trust_reason reason_of(const struct trust *trust, const struct input_facts *facts)
{
	if (trust->failed == CHECK_TIME_ORDER)
		return REASON_DISORDER;
	if (trust->failed == CHECK_THREAD_IDS)
		return REASON_NO_THREAD_IDS;
	if (trust->failed == CHECK_CONTEXT)
		return REASON_WRONG_FLAGS;
	if (trust->failed == CHECK_SWITCH_PAIR &&
	    2 * trust->entries_by_unseen > trust->counts[CHECK_SWITCH_PAIR].violated)
		return REASON_SOME_THREADS;
	if (trust->failed != CHECK_SWITCH_PAIR && trust->switching_cpus < facts->cpus)
		return REASON_SOME_CPUS;
	return facts->lost ? REASON_LOST_EVENTS : REASON_SOME_EVENTS;
}

void trust_judge(struct trust *trust, const struct input_facts *facts)
{
	if (!input_traces(facts, EVENT_SWITCH) && !input_can(facts, CAN_NAME_MISSING_EVENTS)) {
		trust->level = TRUST_UNUSABLE;
		trust->reason = REASON_NO_SWITCHES;
		return;
	}
	trust->counts[CHECK_TIME_ORDER] = (struct trust_count){ facts->events, facts->disordered };
	/* Without any wake-ups, a trace still shows who ran and for how long each slept. */
	if (!facts->wakeups)
		trust->counts[CHECK_WOKEN] = (struct trust_count){ 0 };
	/* A fault that fails one check also fails later ones, so the first names the cause. */
	for (enum trust_check check = 0; check < CHECK_COUNT; check++) {
		enum trust_level level = level_of(trust, check);
		if (level > trust->level) {
			trust->level = level;
			trust->failed = check;
		}
	}
	if (trust->level != TRUST_WHOLE)
		trust->reason = reason_of(trust, facts);
}
