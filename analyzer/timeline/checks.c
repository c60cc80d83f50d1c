#include "analyzer/timeline/checks.h"

static struct pairing *pairing_of(struct builder *builder, uint32_t thread)
{
	return is_real_thread(thread) ? &builder_progress(builder, thread)->pairing
				      : &builder->idle_pairing;
}

/* thread is on the CPU, and should be the one that entered it. */
static void check_pair(struct builder *builder, struct cpu_progress *cpu, uint32_t thread)
{
	if (cpu->entered == NO_INDEX)
		return;
	trust_count(&builder->timeline->trust, CHECK_SWITCH_PAIR, cpu->entered == thread);
	if (cpu->entered != thread)
		pairing_of(builder, cpu->entered)->unpaired_entries++;
}

void checks_switch(struct builder *builder, const struct event *event, uint32_t previous,
		   uint32_t next)
{
	struct trust *trust = &builder->timeline->trust;
	struct cpu_progress *cpu = &builder->cpus.items[event->cpu];
	/* perf has no id for a thread that is all but gone. */
	if (event->tid >= 0 && event->subject > 0)
		trust_count(trust, CHECK_THREAD_IDS, event->tid == event->subject);
	check_pair(builder, cpu, previous);
	pairing_of(builder, previous)->has_left = true;
	trust->switching_cpus += !cpu->has_switched;
	cpu->has_switched = true;
	cpu->entered = next;
}

void checks_event(struct builder *builder, const struct event *event, uint32_t current)
{
	struct cpu_progress *cpu = &builder->cpus.items[event->cpu];
	if (event->type != EVENT_OTHER && cpu->entered != current) {
		check_pair(builder, cpu, current);
		cpu->entered = current;
	}
	if ((event->type == EVENT_TIMER_ENTRY || event->type == EVENT_IRQ_ENTRY) &&
	    event->context != CONTEXT_UNKNOWN)
		trust_count(&builder->timeline->trust, CHECK_CONTEXT,
			    event->context != CONTEXT_TASK);
}

void checks_waking(struct builder *builder, uint32_t thread)
{
	trust_count(&builder->timeline->trust, CHECK_RUNS,
		    builder_progress(builder, thread)->phase != PHASE_WOKEN);
}

void checks_arrival(struct builder *builder, uint32_t thread)
{
	const struct progress *progress = builder_progress(builder, thread);
	bool is_woken = progress->waker != NO_INDEX;
	/* The kernel wakes perf from within perf's own code, where it takes no samples. */
	if ((progress->phase == PHASE_BLOCKED || progress->phase == PHASE_WOKEN) &&
	    (is_woken || strcmp(builder_thread(builder, thread)->name, "perf") != 0))
		trust_count(&builder->timeline->trust, CHECK_WOKEN, is_woken);
}

void checks_forget(struct builder *builder)
{
	VECTOR_EACH(cpu, &builder->cpus)
		cpu->entered = NO_INDEX;
}

/*
 * The idle task is seen to leave only in a trace of the whole machine. A thread that such a trace
 * never shows leaving, though it keeps entering, is hidden from the tracer. Its own time is then
 * unknown, and what that does to others shows in their wake-ups.
 */
static void weigh_unseen(struct builder *builder, const struct pairing *pairing)
{
	struct trust *trust = &builder->timeline->trust;
	if (pairing->has_left)
		return;
	if (!builder->idle_pairing.has_left)
		trust->entries_by_unseen += pairing->unpaired_entries;
	else if (pairing->unpaired_entries > 1)
		trust->counts[CHECK_SWITCH_PAIR].violated -= pairing->unpaired_entries;
}

void checks_finish(struct builder *builder)
{
	weigh_unseen(builder, &builder->idle_pairing);
	VECTOR_EACH(progress, &builder->progress)
		weigh_unseen(builder, &progress->pairing);
	trust_judge(&builder->timeline->trust, builder->timeline->facts);
}
