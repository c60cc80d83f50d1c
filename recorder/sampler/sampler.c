#include "recorder/sampler/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "common/units.h"
#include "recorder/sampler/sources.h"

enum {
	TICK_MS = 20,
	EXPECTED_DESCRIPTORS = 4096,
	/*
	 * Samples are lost, and a burst stays costly, for as long as we wait for a CPU. But a
	 * thread that weighs much more makes the scheduler move the program's threads away from it.
	 */
	SAMPLER_NICENESS = -3,
};

struct sampler {
	struct sources *sources;     /* NULL if the kernel refused. */
	struct collector *collector; /* NULL between files. */
	struct runtimes *runtimes;   /* Or NULL. */
	uint32_t counters;           /* A bit for each enum counter. */
	pthread_t thread;
	bool is_running, knows_target, bundles;
	const char *target_glob;
	_Atomic bool must_stop;

	VECTOR(struct sampler_warning) warnings;
	size_t lasting_warnings, warnings_given;
};

static void warn(struct sampler *sampler, const char *code, char *message)
{
	VECTOR_EACH(earlier, &sampler->warnings)
		if (strcmp(earlier->code, code) == 0) {
			free(message);
			return;
		}
	VECTOR_PUSH(&sampler->warnings, (struct sampler_warning){ code, message });
}

/* Consumes err, and does nothing without one. */
static void warn_of(struct sampler *sampler, const char *code, const char *loss, struct error *err)
{
	if (!err)
		return;
	char *message = text_format("%s: %s", loss, err->message);
	if (err->hint)
		text_append(&message, "; %s", err->hint);
	warn(sampler, code, message);
	error_free(err);
}

static void keep_warnings(struct sampler *sampler, size_t count)
{
	while (sampler->warnings.count > count)
		free(sampler->warnings.items[--sampler->warnings.count].message);
	sampler->warnings_given = 0;
}

const struct sampler_warning *sampler_next_warning(struct sampler *sampler)
{
	if (!sampler || sampler->warnings_given == sampler->warnings.count)
		return NULL;
	return &sampler->warnings.items[sampler->warnings_given++];
}

struct error *sampler_check(void)
{
	struct perf_event_attr event =
		perf_stack_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
	AUTO(close) int fd = perf_open(&event, -1, sched_getcpu());
	if (fd >= 0)
		return NULL;
	return error_hint(error_from_errno("the kernel refuses perf events"),
			  "run as root or with CAP_PERFMON, on a kernel with CONFIG_PERF_EVENTS, "
			  "and allow perf_event_open in any seccomp profile");
}

static void choose_counters(struct sampler *sampler)
{
	sampler->counters = counters_available();
	if (sampler->counters == (1U << COUNTER_COUNT) - 1)
		return;
	bool has_some = sampler->counters & ~(1U << COUNTER_PAGE_FAULTS);
	warn(sampler, "no_hardware_counters",
	     text_copy(has_some ? "this machine lacks some of the hardware counters; the others "
				  "are recorded"
				: "this machine has no hardware counters, as is usual in a virtual "
				  "machine, so only page faults are counted"));
}

/* Once there are threads, each doubling of the table of descriptors stalls for milliseconds. */
static void make_room_for_descriptors(int any_fd)
{
	int highest = (int)LESSER(sysconf(_SC_OPEN_MAX), EXPECTED_DESCRIPTORS) - 1;
	int fd = fcntl(any_fd, F_DUPFD_CLOEXEC, highest);
	close_on_exit(&fd);
}

struct sampler *sampler_open(const struct sampler_options *options)
{
	struct sampler *sampler = NEW(struct sampler);
	sampler->knows_target = options->knows_target;
	sampler->bundles = options->bundles;
	sampler->target_glob = options->target_glob;
	make_room_for_descriptors(STDERR_FILENO);
	warn_of(sampler, "no_stacks",
		options->counters ? "no stacks or counters are recorded" : "no stacks are recorded",
		sampler_check()
			?: sources_open(options->source, options->kernel_names, &sampler->sources));
	struct sources *sources = sampler->sources;
	if (sources && !options->source->stacks)
		warn_of(sampler, "no_waker_stacks", "wakers have no stacks",
			wakers_init(&sources->wakers,
				    source_format(options->source, "sched_waking")));
	if (sources && !options->kernel_names->functions.count)
		warn(sampler, "no_kernel_names",
		     text_copy("most stacks lack their kernel part, since /proc/kallsyms gives no "
			       "addresses; set the sysctl kernel.kptr_restrict to 1"));
	if (sources && options->counters)
		choose_counters(sampler);
	if (sources && options->reads_runtimes)
		sampler->runtimes = runtimes_new(sources->cpus.count);
	sampler->lasting_warnings = sampler->warnings.count;
	return sampler;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	sampler_pause(sampler);
	collector_free(sampler->collector);
	runtimes_free(sampler->runtimes);
	sources_close(sampler->sources);
	keep_warnings(sampler, 0);
	free(sampler->warnings.items);
	free(sampler);
}

struct error *sampler_begin_file(struct sampler *sampler, const struct folder *folder,
				 struct budget *budget)
{
	if (!sampler)
		return NULL;
	keep_warnings(sampler, sampler->lasting_warnings);
	if (!sampler->sources)
		return NULL;
	TRY(collector_open(folder, budget, sampler->counters, &sampler->collector));
	runtimes_begin_file(sampler->runtimes, sampler->collector->output);
	sampler->collector->runtimes = sampler->runtimes;
	sampler->collector->knows_target = sampler->knows_target;
	if (sampler->bundles)
		sampler->collector->objects.bundle = bundle_new(sampler->target_glob);
	sampler->collector->poller.waits_have_keys = sampler->sources->copied != NULL;
	return NULL;
}

static void *run(void *argument)
{
	struct sampler *sampler = argument;
	setpriority(PRIO_PROCESS, gettid(), SAMPLER_NICENESS);
	while (!sampler->must_stop) {
		sources_drain(sampler->sources, sampler->collector);
		bool has_more = collector_work(sampler->collector);
		int64_t due_ms =
			(runtimes_work(sampler->runtimes) - monotonic_ns()) / MILLISECOND + 1;
		sources_await(sampler->sources,
			      has_more || due_ms < 1 ? 1 : (int)LESSER(due_ms, TICK_MS));
	}
	return NULL;
}

static struct error *start_thread(struct sampler *sampler)
{
	sampler->must_stop = false;
	errno = pthread_create(&sampler->thread, NULL, run, sampler);
	sampler->is_running = !errno;
	if (sampler->is_running)
		return NULL;
	struct error *err = error_from_errno("cannot start a thread");
	sources_disable(sampler->sources);
	return err;
}

struct error *sampler_resume(struct sampler *sampler, const struct map *target_pids)
{
	if (!sampler || !sampler->collector || sampler->is_running)
		return NULL;
	/* Events first: what /proc says may be stale, but then an event corrects it. */
	int64_t now_ns = monotonic_ns();
	sources_enable(sampler->sources);
	collector_resume(sampler->collector, now_ns, target_pids);
	warn_of(sampler, "no_waker_stacks", "wakers have no stacks",
		wakers_start(&sampler->sources->wakers));
	return start_thread(sampler);
}

void sampler_pause(struct sampler *sampler)
{
	if (!sampler || !sampler->is_running)
		return;
	sampler->must_stop = true;
	sources_disable(sampler->sources);
	pthread_join(sampler->thread, NULL);
	sampler->is_running = false;
	sources_drain(sampler->sources, sampler->collector);
	collector_pause(sampler->collector);
}

static void flush(struct sampler *sampler, uint32_t *objects_out)
{
	size_t uncopied = collector_flush(sampler->collector);
	*objects_out = sampler->collector->objects.count;
	if (uncopied && sampler->collector->output->budget->reason == END_REQUESTED)
		warn(sampler, "files_not_copied",
		     text_format("%zu file%s with symbols could not be copied into the recording, "
				 "so some frames may have no names; raise --max-size or make room",
				 uncopied, plural(uncopied)));
	if (sampler->collector->counters.overflowed)
		warn(sampler, "too_many_counted",
		     text_format("only %d threads at a time have counters", MAX_COUNTED_THREADS));
	if (sampler->collector->lost_changes)
		warn(sampler, "lost_mappings",
		     text_copy("programs started faster than their mappings could be saved, so "
			       "some of their frames may have no names or wrong ones"));
}

struct error *sampler_flush(struct sampler *sampler, uint32_t *objects_out)
{
	if (!sampler || !sampler->is_running)
		return NULL;
	sampler->must_stop = true;
	pthread_join(sampler->thread, NULL);
	sources_drain(sampler->sources, sampler->collector);
	flush(sampler, objects_out);
	return start_thread(sampler);
}

struct error *sampler_end_file(struct sampler *sampler, uint32_t *objects_out)
{
	if (!sampler || !sampler->collector)
		return NULL;
	sampler_pause(sampler);
	flush(sampler, objects_out);
	struct error *err = output_finish(sampler->collector->output);
	collector_free(TAKE(sampler->collector));
	return err;
}
