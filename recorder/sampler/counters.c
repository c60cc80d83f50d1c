#include "recorder/sampler/counters.h"

#include "common/units.h"
#include "recorder/sampler/perf.h"

#define READ_INTERVAL_NS (250 * MILLISECOND)

static int open_counter(enum counter counter, int32_t tid)
{
	static const struct {
		uint32_t type, config;
	} kinds[COUNTER_COUNT] = {
		[COUNTER_CYCLES] = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
		[COUNTER_INSTRUCTIONS] = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
		[COUNTER_CACHE_MISSES] = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
		[COUNTER_PAGE_FAULTS] = { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	};
	struct perf_event_attr event = perf_plain_event(kinds[counter].type, kinds[counter].config);
	event.disabled = 0;
	event.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return perf_open(&event, tid, -1);
}

uint32_t counters_available(void)
{
	uint32_t available = 0;
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		AUTO(close) int fd = open_counter(counter, 0);
		available |= (uint32_t)(fd >= 0) << counter;
	}
	return available;
}

void counters_add(struct counters *counters, int32_t tid)
{
	if (!counters->wanted || map_get(&counters->indexes, tid) != NO_INDEX)
		return;
	if (counters->threads.count == MAX_COUNTED_THREADS) {
		counters->overflowed = true;
		return;
	}
	struct counted_thread thread = { .tid = tid };
	bool is_counted = false;
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		thread.fds[counter] =
			counters->wanted >> counter & 1 ? open_counter(counter, tid) : -1;
		if (thread.fds[counter] < 0)
			continue;
		OUTPUT_RECORD(counters->output, RECORD_READING, monotonic_ns(), tid, counter, 0, 0,
			      0);
		is_counted = true;
	}
	if (is_counted)
		MAP_ITEM(&counters->indexes, &counters->threads, tid, thread);
}

static void read_thread(struct counters *counters, const struct counted_thread *thread)
{
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		struct {
			uint64_t raw, enabled_ns, running_ns;
		} totals;
		int fd = thread->fds[counter];
		if (fd >= 0 && read(fd, &totals, sizeof(totals)) == sizeof(totals))
			OUTPUT_RECORD(counters->output, RECORD_READING, monotonic_ns(), thread->tid,
				      counter, totals.raw, totals.enabled_ns, totals.running_ns);
	}
}

void counters_remove(struct counters *counters, int32_t tid)
{
	uint32_t index = map_get(&counters->indexes, tid);
	if (index == NO_INDEX)
		return;
	struct counted_thread *thread = &counters->threads.items[index];
	read_thread(counters, thread);
	ARRAY_EACH(fd, thread->fds)
		close_on_exit(fd);
	*thread = counters->threads.items[--counters->threads.count];
	map_set(&counters->indexes, thread->tid, index);
	map_remove(&counters->indexes, tid);
}

void counters_read_if_due(struct counters *counters, int64_t now_ns)
{
	if (now_ns < counters->read_ns + READ_INTERVAL_NS)
		return;
	counters->read_ns = now_ns;
	VECTOR_EACH(thread, &counters->threads)
		read_thread(counters, thread);
}

void counters_stop(struct counters *counters)
{
	while (counters->threads.count)
		counters_remove(counters, VECTOR_LAST(&counters->threads)->tid);
	free(TAKE(counters->threads.items));
	map_release(&counters->indexes);
}
