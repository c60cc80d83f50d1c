#include "recorder/sampler/sources.h"

#include <sys/ioctl.h>

#include "common/heap.h"
#include "common/units.h"

enum {
	FEW_CPUS = 8,
	/* Odd rates, so as not to keep step with a program's timers. */
	FAST_CLOCK_HZ = 99,
	SLOW_CLOCK_HZ = 19,
	CHANGE_RING_BYTES = 256 << 10,
};

static struct error *open_clock(struct cpu_sources *cpu, int number, size_t cpu_count)
{
	size_t hz = (size_t)FAST_CLOCK_HZ * FEW_CPUS / GREATER(cpu_count, FEW_CPUS) | 1;
	struct perf_event_attr event = perf_stack_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK,
							SECOND / GREATER(hz, SLOW_CLOCK_HZ));
	event.exclude_idle = 1;
	TRY(ring_open(&cpu->samples, &event, number, cpu_count <= FEW_CPUS ? 2 * MIB : MIB / 2));
	if (ioctl(cpu->samples.fd, PERF_EVENT_IOC_ID, &cpu->clock_id) != 0)
		return error_from_errno("cannot sample the CPU clock");
	return NULL;
}

static struct error *open_switches(struct cpu_sources *cpu, int number)
{
	struct perf_event_attr event =
		perf_stack_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
	cpu->switch_fd = perf_open(&event, -1, number);
	if (cpu->switch_fd < 0 ||
	    ioctl(cpu->switch_fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->samples.fd) != 0 ||
	    ioctl(cpu->switch_fd, PERF_EVENT_IOC_ID, &cpu->switch_id) != 0)
		return error_from_errno("cannot sample context switches");
	return NULL;
}

static struct error *open_changes(struct cpu_sources *cpu, int number)
{
	struct perf_event_attr event = perf_plain_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = 1;
	event.sample_id_all = 1;
	event.sample_type = PERF_SAMPLE_TIME;
	return ring_open(&cpu->changes, &event, number, CHANGE_RING_BYTES);
}

struct error *sources_open(struct source *source, const struct kernel_names *kernel_names,
			   struct sources **sources_out)
{
	const index_vector *cpus = &source->layout.online;
	AUTO(sources_close) struct sources *sources = NEW(struct sources);
	sources->copied = source->stacks;
	sources->kernel_names = kernel_names;
	sources->own_pid = getpid();
	sources->wakers.nudge_fd = -1;
	VECTOR_EACH(number, cpus) {
		VECTOR_PUSH(&sources->cpus,
			    (struct cpu_sources){ .changes.fd = -1, .switch_fd = -1 });
		struct cpu_sources *cpu = VECTOR_LAST(&sources->cpus);
		TRY(open_clock(cpu, (int)*number, cpus->count));
		TRY(open_changes(cpu, (int)*number));
		if (!sources->copied)
			TRY(open_switches(cpu, (int)*number));
		wakers_add_cpu(&sources->wakers, (int)*number, &cpu->samples);
		VECTOR_PUSH(&sources->watched, (struct pollfd){ cpu->samples.fd, POLLIN, 0 });
		VECTOR_PUSH(&sources->watched, (struct pollfd){ cpu->changes.fd, POLLIN, 0 });
	}
	*sources_out = TAKE(sources);
	return NULL;
}

void sources_close(struct sources *sources)
{
	if (!sources)
		return;
	VECTOR_EACH(cpu, &sources->cpus) {
		close_on_exit(&cpu->switch_fd);
		ring_close(&cpu->samples);
		ring_close(&cpu->changes);
	}
	wakers_release(&sources->wakers);
	free(sources->cpus.items);
	free(sources->watched.items);
	free(sources->record.items);
	free(sources);
}

static void control_events(const struct sources *sources, unsigned long request)
{
	VECTOR_EACH(cpu, &sources->cpus) {
		ioctl(cpu->changes.fd, request, 0);
		ioctl(cpu->samples.fd, request, 0);
		if (cpu->switch_fd >= 0)
			ioctl(cpu->switch_fd, request, 0);
	}
	if (sources->copied)
		sources->copied->set_on(sources->copied, request == PERF_EVENT_IOC_ENABLE);
}

static void apply_period(const struct sources *sources)
{
	VECTOR_EACH(cpu, &sources->cpus)
		if (cpu->switch_fd >= 0)
			ioctl(cpu->switch_fd, PERF_EVENT_IOC_PERIOD, &sources->pace.period);
}

void sources_enable(struct sources *sources)
{
	sources->pace = pace_start(monotonic_ns());
	apply_period(sources);
	control_events(sources, PERF_EVENT_IOC_ENABLE);
}

void sources_disable(struct sources *sources)
{
	control_events(sources, PERF_EVENT_IOC_DISABLE);
	wakers_stop(&sources->wakers);
}

void sources_await(struct sources *sources, int timeout_ms)
{
	poll(sources->watched.items, sources->watched.count, timeout_ms);
}

static void take_sample(struct sources *sources, const struct cpu_sources *cpu,
			const struct perf_sample_head *head, struct collector *collector)
{
	/* 0 is the idle task, and -1 a thread that is all but gone. */
	if (head->pid <= 0 || head->tid <= 0 || head->pid == sources->own_pid)
		return;
	struct sample sample = { .kind = head->id == cpu->switch_id  ? SAMPLE_SWITCH
					 : head->id == cpu->clock_id ? SAMPLE_CPU
								     : SAMPLE_WAKER };
	sources->pace.samples += sample.kind == SAMPLE_SWITCH;
	if (perf_decode(head, sources->kernel_names, sources->wakers.wakee_offset, &sample))
		collector_take_sample(collector, &sample);
}

static void drain_samples(struct sources *sources, struct cpu_sources *cpu,
			  struct collector *collector)
{
	uint64_t end = ring_end(&cpu->samples);
	for (const struct perf_event_header *record;
	     (record = ring_next(&cpu->samples, end, &sources->record));) {
		if (record->type == PERF_RECORD_SAMPLE)
			take_sample(sources, cpu, (const void *)record, collector);
		/* After the header and an id comes the count. About half were the wakers'. */
		if (record->type == PERF_RECORD_LOST)
			sources->pace.samples += ((const uint64_t *)record)[2] / 2;
	}
}

static void adapt(struct sources *sources)
{
	uint64_t period = sources->pace.period;
	if (!pace_update(&sources->pace, monotonic_ns()))
		return;
	if (sources->pace.period != period)
		apply_period(sources);
	wakers_follow(&sources->wakers, &sources->pace);
}

/* In time order: a process is born on one CPU, and has a child or runs a program on another. */
static void drain_changes(struct sources *sources, struct collector *collector)
{
	SCOPED(vector_release) heap order = { 0 };
	VECTOR_EACH(cpu, &sources->cpus) {
		cpu->changes_end = ring_end(&cpu->changes);
		heap_push(&order, ring_next_time(&cpu->changes, cpu->changes_end),
			  cpu - sources->cpus.items);
	}
	while (order.count && order.items[0].key != INT64_MAX) {
		struct cpu_sources *cpu = &sources->cpus.items[order.items[0].index];
		const struct perf_event_header *record =
			ring_next(&cpu->changes, cpu->changes_end, &sources->record);
		if (record)
			collector_add_change(collector, record);
		heap_rekey_top(&order, ring_next_time(&cpu->changes, cpu->changes_end));
	}
}

void sources_drain(struct sources *sources, struct collector *collector)
{
	drain_changes(sources, collector);
	VECTOR_EACH(cpu, &sources->cpus)
		drain_samples(sources, cpu, collector);
	if (sources->copied)
		sources->copied->drain(sources->copied, collector_take_sample, collector);
	else
		adapt(sources);
}
