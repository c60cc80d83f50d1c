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
	if (facts->recording)
		return text_copy("Record a second or more while the program is slow; 'whywait "
				 "check' shows what a kernel lacks.");
	return text_format("Capture all that is needed with 'whywait record', or: %s " EVENTS
			   " sleep 5.",
			   facts->is_from_perf ? "perf record -a" : "trace-cmd record");
}

static bool has(const struct input_facts *facts, enum event_type type)
{
	return facts->traced >> type & 1;
}

void gaps_add_warnings(const struct timeline *timeline, warning_vector *warnings)
{
	const struct input_facts *facts = timeline->facts;
	if (facts->recording || !facts->wakeups)
		return;
	bool lacks_interrupts = !has(facts, EVENT_IRQ_ENTRY) && !has(facts, EVENT_SOFTIRQ_ENTRY);
	bool is_blind =
		facts->lacks_context && (lacks_interrupts || !has(facts, EVENT_TIMER_ENTRY));
	uint64_t unexplained = 0;
	VECTOR_EACH(thread, &timeline->threads)
		unexplained += thread->in_kernel ? 0 : thread->waits[KIND_INTERRUPT];
	if (!timeline->saw_sched_waking)
		warnings_add(warnings, "no_sched_waking",
			     "the trace has sched_wakeup but not sched_waking, so a wake-up from "
			     "another CPU may be credited to the wrong waker");
	const char *lack = !has(facts, EVENT_TIMER_ENTRY) && !has(facts, EVENT_DISK_COMPLETE)
				   ? "timer or block"
			   : !has(facts, EVENT_TIMER_ENTRY)   ? "timer"
			   : !has(facts, EVENT_DISK_COMPLETE) ? "block"
							      : NULL;
	if (is_blind)
		warnings_add(warnings, "missing_event",
			     "the trace does not show interrupts, so a wake-up by a timer or a "
			     "device is credited to whichever thread was running");
	else if (lack && unexplained)
		warnings_add(warnings, "missing_event",
			     "the trace has no %s events, so it cannot say what lay behind %s "
			     "wake-up%s from interrupts",
			     lack, show_count(unexplained).text, plural(unexplained));
	else if (timeline->saw_sched_waking)
		return;
	AUTO(free) char *advice = gaps_advice(facts);
	/* A warning has no full stop of its own. */
	text_append(&VECTOR_LAST(warnings)->message, ". %.*s", (int)strlen(advice) - 1, advice);
}
