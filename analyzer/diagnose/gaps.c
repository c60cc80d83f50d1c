#include "analyzer/diagnose/gaps.h"

#include <stdlib.h>
#include <string.h>

#include "common/units.h"

#define EVENTS                                                                                  \
	"-e sched:sched_switch -e sched:sched_waking -e task:task_newtask -e 'irq:*' "          \
	"-e 'timer:*_expire_e*' -e 'block:block_rq_*' -e block:block_getrq -e 'net:net_dev_*' " \
	"-e net:netif_rx -e net:netif_receive_skb"

char *gaps_advice(const struct input_facts *facts)
{
	if (!facts->capture_command)
		return text_copy("Record a second or more while the program is slow; 'whywait "
				 "check' shows what a kernel lacks.");
	return text_format("Capture all that is needed with 'whywait record', or: %s " EVENTS
			   " sleep 5.",
			   facts->capture_command);
}

/* Each follows "12 of 80". */
static const char *const violations[CHECK_COUNT] = {
	[CHECK_TIME_ORDER] = "events go back in time",
	[CHECK_THREAD_IDS] = "switches are not logged under the id of the thread that leaves",
	[CHECK_SWITCH_PAIR] = "context switches are missing",
	[CHECK_WOKEN] = "sleeps end without a wake-up",
	[CHECK_RUNS] = "wake-ups are of threads that have not run since their last",
	[CHECK_CONTEXT] = "timers and interrupt handlers are not flagged as interrupts",
};

static const struct cause {
	const char *words;
	const char *remedy; /* NULL if it is to capture again. */
} causes[] = {
	[REASON_DISORDER] = { "the lines were sorted or joined, or printed by 'perf script' with "
			      "--deltatime or --show-round-events",
			      "Give the trace as it was captured, in time order." },
	[REASON_NO_THREAD_IDS] = { "it was printed by 'perf script -F' with pid and no tid, or "
				   "perf ran in a container",
				   "Give the perf.data itself, or print it with: perf script -F "
				   "comm,pid,tid,cpu,time,event,trace." },
	[REASON_LOST_EVENTS] = { "that is due to the lost events",
				 "Record again with a larger buffer." },
	[REASON_SOME_THREADS] = { "only some threads were traced, as by 'perf record' without -a",
				  NULL },
	[REASON_SOME_CPUS] = { "only some CPUs were traced, as by 'perf record -C'", NULL },
	[REASON_SOME_EVENTS] = { "only some events were kept, as by 'perf record -F', a filter or "
				 "a buffer that wrapped",
				 NULL },
	[REASON_WRONG_FLAGS] = { "a converter made the flags up", NULL },
};

static char *remedy_of(const struct timeline *timeline)
{
	const char *remedy = causes[timeline->trust.reason].remedy;
	return remedy ? text_copy(remedy) : gaps_advice(timeline->facts);
}

/* A warning has no full stop of its own. Frees the advice. */
static void advise(warning_vector *warnings, char *advice)
{
	text_append(&VECTOR_LAST(warnings)->message, ". %.*s", (int)strlen(advice) - 1, advice);
	free(advice);
}

static void warn_of_violations(const struct timeline *timeline, warning_vector *warnings)
{
	const struct trust *trust = &timeline->trust;
	const struct trust_count *count = &trust->counts[trust->failed];
	warnings_add(warnings, "inconsistent", "%s of %s %s; most likely %s",
		     show_count(count->violated).text, show_count(count->checked).text,
		     violations[trust->failed], causes[trust->reason].words);
	if (trust->level == TRUST_DOUBTFUL)
		advise(warnings, remedy_of(timeline));
}

static void warn_of_missing_events(const struct timeline *timeline, warning_vector *warnings)
{
	const struct input_facts *facts = timeline->facts;
	bool has_timers = input_traces(facts, EVENT_TIMER_ENTRY);
	bool has_disks = input_traces(facts, EVENT_DISK_COMPLETE);
	bool has_interrupts =
		input_traces(facts, EVENT_IRQ_ENTRY) || input_traces(facts, EVENT_SOFTIRQ_ENTRY);
	uint64_t unexplained = 0;
	VECTOR_EACH(thread, &timeline->threads)
		unexplained += thread->in_kernel ? 0 : thread->waits[KIND_INTERRUPT];
	if (!timeline->saw_sched_waking)
		warnings_add(warnings, "no_sched_waking",
			     "the trace has sched_wakeup but not sched_waking, so a wake-up from "
			     "another CPU may be credited to the wrong waker");
	if (facts->lacks_context && !(has_interrupts && has_timers))
		warnings_add(
			warnings, "missing_event",
			"the trace does not show interrupts, so a wake-up by %s is credited to "
			"whichever thread was running",
			has_timers ? "a device" : "a timer or a device");
	else if (unexplained && !(has_timers && has_disks))
		warnings_add(warnings, "missing_event",
			     "the trace has no %s events, so it cannot say what lay behind %s "
			     "wake-up%s from interrupts",
			     has_timers  ? "block"
			     : has_disks ? "timer"
					 : "timer or block",
			     show_count(unexplained).text, plural(unexplained));
	else if (timeline->saw_sched_waking)
		return;
	advise(warnings, gaps_advice(facts));
}

void gaps_add_warnings(const struct timeline *timeline, warning_vector *warnings)
{
	const struct trust *trust = &timeline->trust;
	if (trust->whole_from_ns)
		warnings_add(warnings, "wrapped_buffer",
			     "the buffer had wrapped, so the first %s, for which some CPUs have no "
			     "events, is left out; a larger buffer keeps more",
			     show_duration(trust->whole_from_ns).text);
	if (trust->level != TRUST_WHOLE && trust->reason != REASON_NO_SWITCHES)
		warn_of_violations(timeline, warnings);
	if (trust->level != TRUST_UNUSABLE && timeline->facts->wakeups &&
	    !timeline->facts->warns_of_missing_events)
		warn_of_missing_events(timeline, warnings);
}

bool gaps_rule_out(const struct timeline *timeline, char **summary_out, char **advice_out)
{
	const struct input_facts *facts = timeline->facts;
	if (timeline->trust.level != TRUST_UNUSABLE)
		return false;
	if (timeline->trust.reason != REASON_NO_SWITCHES)
		*summary_out =
			text_copy("The trace is not whole, so it cannot tell how long threads "
				  "ran or waited, or for whom.");
	else if (facts->wakeups)
		*summary_out = text_copy("The trace has wake-ups but no context switches, so it "
					 "cannot tell how long threads ran or waited.");
	else
		*summary_out =
			text_copy("The trace has no scheduler events at all. Others, such as "
				  "CPU samples, do not show what threads wait for.");
	*advice_out = remedy_of(timeline);
	return true;
}
