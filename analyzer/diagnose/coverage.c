#include "analyzer/diagnose/coverage.h"

#include "analyzer/diagnose/gaps.h"
#include "analyzer/diagnose/period.h"
#include "common/units.h"

enum {
	LEAST_SCHEDULER_EVENTS = 8,
	MOST_CPUS_NAMED = 4
};
#define LEAST_OBSERVED_NS (5 * MILLISECOND)
#define NOTABLE_STEAL 0.05
/* The kernel gives it in steps of 10 ms. */
#define LEAST_STOLEN_NS (50 * MILLISECOND)

unsigned long long coverage_better_buffer_mib(const struct input_facts *facts)
{
	return GREATER(4 * (facts->recording->buffer_bytes / MIB), 16);
}

static void warn_of_loss(const struct timeline *timeline, warning_vector *warnings)
{
	const struct input_facts *facts = timeline->facts;
	AUTO(free) char *where = NULL;
	size_t cpus = 0;
	for (size_t cpu = 0; cpu < facts->lost_by_cpu.count; cpu++)
		if (facts->lost_by_cpu.items[cpu] && cpus++ < MOST_CPUS_NAMED)
			text_append(&where, "%s%s on CPU %zu", where ? ", " : "",
				    show_count(facts->lost_by_cpu.items[cpu]).text, cpu);
	AUTO(free)
	char *remedy = facts->recording ? text_format("record with --buffer-size %lluM",
						      coverage_better_buffer_mib(facts))
					: text_copy("record with a larger buffer");
	warnings_add(warnings, "lost_events",
		     "events were lost (%s%s), and %s counts as unknown; %s", where,
		     cpus > MOST_CPUS_NAMED ? ", and more" : "",
		     show_duration(timeline->lost_ns).text, remedy);
}

static void warn_of_steal(const struct timeline *timeline, warning_vector *warnings)
{
	const struct input_facts *facts = timeline->facts;
	const struct period window = { timeline->from_ns, timeline->to_ns };
	double stolen_ns = 0, busy_ns = 0;
	VECTOR_EACH(steal, &facts->recording->steals) {
		double part = RATIO(period_overlap(window, steal->from_ns - facts->origin_ns,
						   steal->to_ns - facts->origin_ns),
				    steal->to_ns - steal->from_ns);
		stolen_ns += part * (double)steal->stolen_ns;
		busy_ns += part * (double)steal->busy_ns;
	}
	double share = RATIO(stolen_ns, stolen_ns + busy_ns);
	if (stolen_ns >= LEAST_STOLEN_NS && share >= NOTABLE_STEAL)
		warnings_add(warnings, "stolen_time",
			     "the hypervisor withheld %.0f%% of the CPU time that this machine "
			     "asked for; that counts here as running or waking up, and can make a "
			     "paced program look limited; record again on a quieter host",
			     100 * share);
}

void coverage_add_warnings(const struct graph *graph, warning_vector *warnings)
{
	const struct timeline *timeline = graph->timeline;
	const struct input_facts *facts = timeline->facts;
	VECTOR_EACH(warning, &graph->sightings->samples->warnings)
		warnings_add(warnings, warning->code, "%s", warning->message);
	VECTOR_EACH(warning, &facts->warnings)
		warnings_add(warnings, warning->code, "%s", warning->message);
	if (facts->lost)
		warn_of_loss(timeline, warnings);
	if (facts->recording)
		warn_of_steal(timeline, warnings);
	uint64_t lost_marks = 0;
	VECTOR_EACH(process, &timeline->processes)
		lost_marks += process->lost_marks;
	if (lost_marks)
		warnings_add(warnings, "lost_marks",
			     "%s mark%s could not be read; a process made them faster than they "
			     "could be taken",
			     show_count(lost_marks).text, plural(lost_marks));
	gaps_add_warnings(timeline, warnings);
}

static bool rule_out(struct finding *finding, char *summary, const char *advice)
{
	finding->verdict = VERDICT_UNDECIDED;
	finding->summary = summary;
	finding->advice = text_copy(advice);
	return true;
}

static bool any_target_observed(const struct timeline *timeline, const struct selection *selection)
{
	for (size_t i = 0; i < timeline->threads.count; i++)
		if (selection->roles[i] & ROLE_TARGET &&
		    thread_observed_ns(&timeline->threads.items[i]))
			return true;
	return false;
}

bool coverage_rules_out_answer(const struct timeline *timeline, const struct selection *selection,
			       struct finding *finding)
{
	const struct input_facts *facts = timeline->facts;
	AUTO(free) char *capture = gaps_advice(facts);
	if (timeline->lost_ns > timeline->observed_ns || facts->lost > facts->events)
		return rule_out(
			finding,
			text_format("Too much was lost to tell: %s events, against %s kept.",
				    show_count(facts->lost).text, show_count(facts->events).text),
			facts->recording ? "Record again with a larger --buffer-size."
					 : "Record again with a larger buffer.");
	/* One of our recordings with few events shows a quiet machine; another trace may be a
	 * scrap. */
	if (timeline->observed_ns < LEAST_OBSERVED_NS || !facts->switches ||
	    (!facts->recording && facts->switches + facts->wakeups < LEAST_SCHEDULER_EVENTS))
		return rule_out(finding,
				text_format("Too few events to tell: %s context switch%s in %s.",
					    show_count(facts->switches).text,
					    facts->switches == 1 ? "" : "es",
					    show_duration(timeline->observed_ns).text),
				capture);
	if (!facts->wakeups)
		return rule_out(
			finding,
			text_copy(
				"The trace has no wake-ups, so it cannot tell who waits for whom."),
			capture);
	if (!any_target_observed(timeline, selection))
		return rule_out(
			finding,
			text_copy("No thread in the scope was seen in this stretch of time."),
			"Choose other threads with -p, --comm or --all, or record again.");
	return false;
}
