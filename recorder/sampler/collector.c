#include "recorder/sampler/collector.h"

#include <sys/sysmacros.h>

#include "common/files.h"
#include "common/units.h"
#include "recorder/tasks.h"

#define FLUSH_NS (160 * MILLISECOND)
#define TURN_NS (2 * MILLISECOND)

/* The layouts of perf_event_open(2). */
struct mmap_record {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct comm_record {
	struct perf_event_header header;
	int32_t pid, tid;
};

struct task_record {
	struct perf_event_header header;
	int32_t pid, parent_pid, tid, parent_tid;
};

struct error *collector_open(const struct folder *folder, struct budget *budget, uint32_t counters,
			     struct collector **collector_out)
{
	struct output *output = NULL;
	TRY(output_open(folder, budget, &output));
	struct collector *collector = NEW(struct collector);
	collector->output = collector->objects.output = output;
	collector->counters = (struct counters){ .output = output, .wanted = counters };
	collector->poller =
		(struct poller){ .deliver = collector_take_sample, .receiver = collector };
	*collector_out = collector;
	return NULL;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	poller_stop(&collector->poller);
	descriptors_release(&collector->descriptors);
	blockers_release(&collector->blockers);
	unread_release(&collector->unread);
	connections_release(&collector->connections);
	jits_release(&collector->jits);
	commands_release(&collector->commands);
	cgroups_release(&collector->cgroups);
	objects_close(&collector->objects);
	output_free(collector->output);
	free(collector->unmapped.items);
	free(collector);
}

static void add_mapping(struct collector *collector, const struct mapping *mapping)
{
	if (!objects_map(&collector->objects, mapping))
		jits_note_anonymous_code(&collector->jits, mapping->pid);
	else if (mapping->pid != getpid())
		runtimes_note_mapping(collector->runtimes, mapping);
}

static void note_command(struct collector *collector, int32_t pid, int64_t time_ns)
{
	if (!poller_is_target(&collector->poller, pid) || pid == getpid())
		return;
	commands_note(&collector->commands, pid, time_ns);
	cgroups_save(&collector->cgroups, collector->output, pid, time_ns);
}

static void read_next_process(struct collector *collector)
{
	struct mapping mapping = { .time_ns = collector->resumed_ns,
				   .pid = collector->unmapped.items[--collector->unmapped.count] };
	if (process_is_under(mapping.pid, &collector->poller.target_pids))
		poller_add_target(&collector->poller, mapping.pid);
	AUTO(free) char *path = text_format("/proc/%d/maps", process_living_thread(mapping.pid));
	AUTO(fclose) FILE *file = fopen(path, "re");
	AUTO(free) char *line = NULL;
	size_t capacity = 0;
	for (bool is_first = true; file && getline(&line, &capacity, file) > 0; is_first = false) {
		/* What it had before a pause may be gone. */
		if (is_first)
			OUTPUT_RECORD(collector->output, RECORD_EXEC, mapping.time_ns, mapping.pid);
		if (mapping_parse(line, &mapping))
			add_mapping(collector, &mapping);
	}
	note_command(collector, mapping.pid, mapping.time_ns);
	/* The server that holds the target up may be the one with a limit. */
	if (mapping.start && !poller_is_target(&collector->poller, mapping.pid))
		cgroups_save(&collector->cgroups, collector->output, mapping.pid, mapping.time_ns);
	poller_add_process(&collector->poller, mapping.pid);
}

void collector_resume(struct collector *collector, int64_t time_ns, const struct map *target_pids)
{
	collector->resumed_ns = time_ns;
	cgroups_release(&collector->cgroups);
	runtimes_resume(collector->runtimes);
	poller_start(&collector->poller, target_pids);
	processes_of_machine(target_pids, &collector->unmapped);
}

bool collector_work(struct collector *collector)
{
	int64_t now_ns = monotonic_ns(), deadline_ns = now_ns + TURN_NS;
	bool has_more = poller_greet(&collector->poller, deadline_ns);
	while (!has_more && collector->unmapped.count) {
		read_next_process(collector);
		has_more = poller_greet(&collector->poller, deadline_ns) ||
			   monotonic_ns() >= deadline_ns;
	}
	poller_round(&collector->poller);
	if (!has_more) {
		unread_look(&collector->unread, &collector->blockers,
			    &collector->poller.target_pids, collector->output);
		connections_look(&collector->connections, &collector->blockers,
				 &collector->poller.target_pids, collector->output);
	}
	commands_save(&collector->commands, collector->output, now_ns);
	counters_read_if_due(&collector->counters, now_ns);
	if (now_ns >= collector->flushed_ns + FLUSH_NS) {
		output_flush(collector->output);
		collector->flushed_ns = now_ns;
	}
	return has_more;
}

size_t collector_flush(struct collector *collector)
{
	while (collector->unmapped.count)
		read_next_process(collector);
	output_flush(collector->output);
	size_t uncopied = jits_copy(&collector->jits, collector->output);
	uncopied += objects_copy(&collector->objects);
	output_flush(collector->output);
	return uncopied;
}

void collector_pause(struct collector *collector)
{
	counters_stop(&collector->counters);
	while (collector->unmapped.count)
		read_next_process(collector);
	poller_stop(&collector->poller);
	descriptors_release(&collector->descriptors);
	unread_release(&collector->unread);
	connections_release(&collector->connections);
	output_flush(collector->output);
}

/* A runtime is found by its mappings, and the first sample of a key may be the only one. */
static void read_process_now(struct collector *collector, int32_t pid)
{
	VECTOR_EACH(waiting, &collector->unmapped) {
		if (*waiting != pid)
			continue;
		int32_t *last = VECTOR_LAST(&collector->unmapped);
		memmove(waiting, waiting + 1, (last - waiting) * sizeof(*waiting));
		*last = pid;
		read_next_process(collector);
		return;
	}
}

void collector_take_sample(void *receiver, struct sample *sample)
{
	struct collector *collector = receiver;
	if ((collector->runtimes || collector->objects.bundle) && sample->kind != SAMPLE_POLLED)
		read_process_now(collector, sample->pid);
	bool is_target = poller_is_target(&collector->poller, sample->pid);
	/* A wait with a key has its file among the events. */
	sample->file = sample->key ? NULL : descriptors_file(&collector->descriptors, sample);
	/* A polled thread may never run, and would use up the counters of one that does. */
	if (sample->kind != SAMPLE_POLLED)
		counters_add(&collector->counters, sample->tid);
	jits_note_sample(&collector->jits, sample->pid);
	/* A stranger that only sleeps is not worth copies of its binaries. */
	if (sample->kind != SAMPLE_POLLED || !collector->knows_target || is_target) {
		objects_note_sample(&collector->objects, sample);
		bundle_note_sample(collector->objects.bundle, sample, is_target);
	}
	struct naming naming;
	runtimes_name_sample(collector->runtimes, sample, is_target, &naming);
	sample->blocker = (struct blocker){ BLOCKER_RUNTIME, naming.holder };
	if (sample->kind == SAMPLE_POLLED)
		blockers_find(&collector->blockers, sample, &collector->poller.target_pids,
			      collector->output);
	/* Where nobody was named, a thread that may be stuck matters as much as any. */
	if (sample->is_unsettled && !naming.stack.depth &&
	    !any_target(&collector->poller.target_pids))
		runtimes_name_sample(collector->runtimes, sample, true, &naming);
	collector->unread.cpu_samples +=
		sample->kind == SAMPLE_CPU && is_target && sample->pid != getpid();
	output_sample(collector->output, sample, &naming);
}

static void on_mmap(struct collector *collector, const struct mmap_record *record, int64_t time_ns)
{
	struct mapping mapping = {
		.time_ns = time_ns,
		.pid = record->pid,
		.start = record->start,
		.length = record->length,
		.offset = record->offset,
		.device = makedev(record->major, record->minor),
		.inode = record->inode,
		.path = record->path,
	};
	add_mapping(collector, &mapping);
}

static void on_fork(struct collector *collector, const struct task_record *record, int64_t time_ns)
{
	poller_note_fork(&collector->poller, record->parent_pid, record->pid, record->tid);
	bundle_note_fork(collector->objects.bundle, record->parent_pid, record->pid);
	runtimes_note_fork(collector->runtimes, record->parent_pid, record->pid);
	if (record->pid != record->parent_pid)
		OUTPUT_RECORD(collector->output, RECORD_FORK, time_ns, record->pid,
			      record->parent_pid);
}

static void on_exec(struct collector *collector, int32_t pid, int64_t time_ns)
{
	OUTPUT_RECORD(collector->output, RECORD_EXEC, time_ns, pid);
	bundle_note_exec(collector->objects.bundle, pid);
	runtimes_forget(collector->runtimes, pid);
	note_command(collector, pid, time_ns);
}

static void on_thread_exit(struct collector *collector, const struct task_record *record)
{
	poller_note_thread_exit(&collector->poller, record->tid);
	counters_remove(&collector->counters, record->tid);
	if (record->pid != record->tid || process_has_other_threads(record->pid))
		return;
	poller_note_process_exit(&collector->poller, record->pid);
	jits_note_exit(&collector->jits, record->pid);
	runtimes_forget(collector->runtimes, record->pid);
}

void collector_add_change(struct collector *collector, const struct perf_event_header *record)
{
	const int64_t *words = (const int64_t *)record;
	int64_t time_ns = words[record->size / sizeof(*words) - 1];
	switch (record->type) {
	case PERF_RECORD_MMAP2:
		on_mmap(collector, (const struct mmap_record *)record, time_ns);
		break;
	case PERF_RECORD_COMM:
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			on_exec(collector, ((const struct comm_record *)record)->pid, time_ns);
		break;
	case PERF_RECORD_FORK:
		on_fork(collector, (const struct task_record *)record, time_ns);
		break;
	case PERF_RECORD_EXIT:
		on_thread_exit(collector, (const struct task_record *)record);
		break;
	case PERF_RECORD_LOST:
		collector->lost_changes += words[2];
		break;
	default:
		break;
	}
}
