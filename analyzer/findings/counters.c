#include "analyzer/findings/counters.h"

#include "analyzer/symbols/samples.h"
#include "analyzer/waits/sample_index.h"
#include "common/units.h"

/* A thread id whose readings count. */
struct reader {
	const struct host *host;
	int64_t from_ns, to_ns;
	const struct recorded_reading *latest[COUNTER_COUNT];
};

const char *counter_name(enum counter counter)
{
	static const char *const names[] = {
		[COUNTER_CYCLES] = "cycles",
		[COUNTER_INSTRUCTIONS] = "instructions",
		[COUNTER_CACHE_MISSES] = "cache_misses",
		[COUNTER_PAGE_FAULTS] = "page_faults",
	};
	return names[counter];
}

/* Stops at the greatest value that every output can hold: readings are untrusted. */
static int64_t add_part(int64_t sum, unsigned __int128 amount, double part)
{
	long double more = (long double)amount * part + 0.5L;
	return more >= (long double)(INT64_MAX - sum) ? INT64_MAX : sum + (int64_t)more;
}

void counter_add_interval(struct counter_total *total, const struct recorded_reading *earlier,
			  const struct recorded_reading *later, double part)
{
	/* Totals that fall are those of another counter, opened for a reused thread id. */
	if (later->raw < earlier->raw || later->enabled_ns < earlier->enabled_ns ||
	    later->running_ns < earlier->running_ns)
		return;
	uint64_t enabled_ns = later->enabled_ns - earlier->enabled_ns;
	uint64_t running_ns = later->running_ns - earlier->running_ns;
	total->enabled_ns = add_part(total->enabled_ns, enabled_ns, part);
	if (!running_ns)
		return;
	unsigned __int128 raw = later->raw - earlier->raw;
	total->value = add_part((int64_t)total->value, raw * enabled_ns / running_ns, part);
	total->running_ns = add_part(total->running_ns, running_ns, part);
	total->is_known = true;
}

/* Counters are read just before a recording starts and just after it ends. */
static int64_t time_in_recording(const struct host *host, const struct recorded_reading *reading)
{
	const struct input_facts *facts = host->facts;
	int64_t own_ns =
		reading->time_ns <= facts->origin_ns ? 0 : reading->time_ns - facts->origin_ns;
	return clock_to_shared(&host->clock, LESSER(own_ns, facts->duration_ns));
}

static void add_reading(const struct timeline *timeline, struct reader *reader,
			const struct recorded_reading *reading, struct counter_total *total)
{
	const struct recorded_reading *earlier = reader->latest[reading->counter];
	reader->latest[reading->counter] = reading;
	if (!earlier)
		return;
	int64_t start_ns = time_in_recording(reader->host, earlier);
	int64_t end_ns = time_in_recording(reader->host, reading);
	if (end_ns <= reader->from_ns || start_ns >= reader->to_ns)
		return;
	int64_t within_ns = LESSER(end_ns, timeline->to_ns) - GREATER(start_ns, timeline->from_ns);
	if (within_ns > 0)
		counter_add_interval(total, earlier, reading, RATIO(within_ns, end_ns - start_ns));
}

static void sum_on_host(const struct graph *graph, uint32_t vertex, uint32_t host,
			struct counter_total totals[COUNTER_COUNT])
{
	const struct samples_file *file = samples_of_host(graph->waits->index->samples, host)->file;
	if (!file || !file->readings.count)
		return;
	SCOPED(vector_release) VECTOR(struct reader) readers = { 0 };
	SCOPED(map_release) struct map reader_by_tid = { 0 };
	VECTOR_EACH(index, &graph_vertex(graph, vertex)->threads) {
		const struct thread *thread = &graph->timeline->threads.items[*index];
		if (thread->host != host)
			continue;
		struct reader *reader =
			MAP_ITEM(&reader_by_tid, &readers, thread->tid,
				 (struct reader){ &graph->timeline->hosts.items[host],
						  .from_ns = thread->track.start_ns });
		reader->to_ns = GREATER(reader->to_ns, thread->track.end_ns);
	}
	VECTOR_EACH(reading, &file->readings) {
		uint32_t reader = map_get(&reader_by_tid, reading->tid);
		if (reader < readers.count && reading->counter < COUNTER_COUNT)
			add_reading(graph->timeline, &readers.items[reader], reading,
				    &totals[reading->counter]);
	}
}

void counters_sum(const struct graph *graph, uint32_t vertex,
		  struct counter_total totals[COUNTER_COUNT])
{
	memset(totals, 0, COUNTER_COUNT * sizeof(*totals));
	VECTOR_EACH(host, &graph_tier_of(graph, vertex)->hosts)
		sum_on_host(graph, vertex, *host, totals);
}
