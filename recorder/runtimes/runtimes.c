#include "recorder/runtimes/runtimes.h"

#include <errno.h>

#include "common/units.h"
#include "recorder/runtimes/detect.h"
#include "recorder/runtimes/records.h"
#include "recorder/tasks.h"

/* Rounds come at random, so as not to keep step with a program's timers. */
#define MEAN_ROUND_NS (10 * MILLISECOND)
#define THREAD_NAMES_NS (500 * MILLISECOND)
/* Most children run another program at once. */
#define FORK_GRACE_NS (30 * MILLISECOND)
#define FIRST_RETRY_NS (20 * MILLISECOND)
#define OVERDUE_RETRY_NS (300 * MILLISECOND)
#define LONGEST_RETRY_NS (5 * SECOND)
/* A process that has not been sampled for so long is at rest, and is dumped less often. */
#define ACTIVE_NS (2 * SECOND)
#define RESTING_ROUND_NS (250 * MILLISECOND)

/* Of one CPU, for each two that the machine has. */
#define DUMP_SHARE 0.01
#define NAMING_SHARE 0.02
#define DUMP_SAVINGS_NS (10 * MILLISECOND)
#define NAMING_SAVINGS_NS SECOND

enum {
	MOST_PROCESSES = 1024,
	MOST_CPU_PAIRS = 12,
	FURTHEST_FRAME =
		1 << 30, /* A reader has these distances from memory that it cannot trust. */
};

/* CPU time that may be spent. It is earned as time passes. */
struct allowance {
	double share;
	int64_t most_ns, left_ns, earned_until_ns;
};

struct process {
	struct subject subject;
	const struct runtime_reader *reader;
	struct mapping mapping; /* It owns the path. */
	void *state;            /* NULL until it is open. */
	enum runtime_status status;
	int32_t living_tid;
	bool is_confirmed, is_told, is_target;
	int64_t open_at_ns, retry_ns, sampled_ns, dumped_ns, threads_named_ns;
};

struct runtimes {
	struct detector detector;
	struct frame_table frames;
	struct runtime_records records;
	struct remote *remote;
	VECTOR(struct process *) processes;
	struct map by_pid;
	size_t next;
	struct allowance dumps, names;
	int64_t round_ns;
	unsigned seed;
};

static bool allows(struct allowance *allowance, int64_t now_ns)
{
	double earned_ns = allowance->share * (double)(now_ns - allowance->earned_until_ns);
	allowance->left_ns = LESSER(allowance->left_ns + (int64_t)earned_ns, allowance->most_ns);
	allowance->earned_until_ns = now_ns;
	return allowance->left_ns > 0;
}

/* Strangers leave a reserve, so that they cannot starve the target. */
static bool allows_for(struct allowance *allowance, const struct process *process, int64_t now_ns)
{
	return allows(allowance, now_ns) &&
	       (process->is_target || allowance->left_ns > allowance->most_ns / 2);
}

struct runtimes *runtimes_new(size_t cpus)
{
	double scale = LESSER((double)GREATER(cpus, 2) / 2, MOST_CPU_PAIRS);
	struct runtimes *runtimes = NEW(struct runtimes);
	runtimes->remote = remote_new();
	runtimes->dumps = (struct allowance){ scale * DUMP_SHARE, .most_ns = DUMP_SAVINGS_NS };
	runtimes->names = (struct allowance){ scale * NAMING_SHARE, .most_ns = NAMING_SAVINGS_NS };
	runtimes->seed = getpid();
	return runtimes;
}

static struct process *find(const struct runtimes *runtimes, int32_t pid)
{
	uint32_t index = runtimes ? map_get(&runtimes->by_pid, pid) : NO_INDEX;
	return index == NO_INDEX ? NULL : runtimes->processes.items[index];
}

void runtimes_forget(struct runtimes *runtimes, int32_t pid)
{
	struct process *process = find(runtimes, pid);
	if (!process)
		return;
	struct process *last = runtimes->processes.items[--runtimes->processes.count];
	uint32_t index = map_get(&runtimes->by_pid, pid);
	runtimes->processes.items[index] = last;
	map_set(&runtimes->by_pid, last->subject.pid, index);
	map_remove(&runtimes->by_pid, pid);
	if (process->state)
		process->reader->close(process->state);
	map_release(&process->subject.outer_tids);
	free((char *)process->mapping.path);
	free(process);
}

void runtimes_free(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	while (runtimes->processes.count)
		runtimes_forget(runtimes, runtimes->processes.items[0]->subject.pid);
	free(runtimes->processes.items);
	map_release(&runtimes->by_pid);
	detector_release(&runtimes->detector);
	frame_table_release(&runtimes->frames);
	records_release(&runtimes->records);
	free(runtimes->remote);
	free(runtimes);
}

void runtimes_begin_file(struct runtimes *runtimes, struct output *output)
{
	if (!runtimes)
		return;
	records_release(&runtimes->records);
	runtimes->records = (struct runtime_records){ output, .frames = &runtimes->frames };
	VECTOR_EACH(process, &runtimes->processes) {
		(*process)->is_told = false;
		(*process)->threads_named_ns = 0;
	}
}

void runtimes_resume(struct runtimes *runtimes)
{
	for (size_t i = runtimes ? runtimes->processes.count : 0; i--;) {
		struct process *process = runtimes->processes.items[i];
		if (process->is_confirmed)
			process->is_confirmed = false;
		else
			runtimes_forget(runtimes, process->subject.pid);
	}
}

static void add(struct runtimes *runtimes, const struct runtime_reader *reader,
		struct mapping mapping, int64_t open_at_ns)
{
	AUTO(free) char *path = text_copy(mapping.path);
	runtimes_forget(runtimes, mapping.pid);
	for (size_t i = 0; i < MOST_PROCESSES && runtimes->processes.count == MOST_PROCESSES; i++)
		if (!runtimes->processes.items[i]->is_target)
			runtimes_forget(runtimes, runtimes->processes.items[i]->subject.pid);
	if (runtimes->processes.count == MOST_PROCESSES)
		return;
	mapping.path = TAKE(path);
	struct process *process = NEW(struct process);
	*process = (struct process){ { mapping.pid, runtimes->remote, .frames = &runtimes->frames },
				     reader,
				     mapping,
				     .is_confirmed = true,
				     .open_at_ns = open_at_ns,
				     .retry_ns = FIRST_RETRY_NS };
	map_set(&runtimes->by_pid, mapping.pid, runtimes->processes.count);
	VECTOR_PUSH(&runtimes->processes, process);
}

void runtimes_note_mapping(struct runtimes *runtimes, const struct mapping *mapping)
{
	struct process *known = find(runtimes, mapping->pid);
	if (known && known->mapping.start == mapping->start &&
	    known->mapping.inode == mapping->inode)
		known->is_confirmed = true;
	if (!runtimes || (known && known->is_confirmed))
		return;
	const struct runtime_reader *reader = detector_examine(&runtimes->detector, mapping);
	if (reader)
		add(runtimes, reader, *mapping, 0);
}

void runtimes_note_fork(struct runtimes *runtimes, int32_t parent_pid, int32_t pid)
{
	if (pid == parent_pid)
		return;
	runtimes_forget(runtimes, pid);
	const struct process *parent = find(runtimes, parent_pid);
	if (!parent)
		return;
	struct mapping mapping = parent->mapping;
	mapping.pid = pid;
	add(runtimes, parent->reader, mapping, monotonic_ns() + FORK_GRACE_NS);
}

static void try_to_open(struct process *process, int64_t now_ns)
{
	process->living_tid = process_living_thread(process->subject.pid);
	char byte;
	if (!remote_from_kernel(NULL, process->living_tid, process->mapping.start, &byte, 1) &&
	    errno == EPERM)
		process->status = RUNTIME_REFUSED;
	else if (reader_open(process->reader, &process->mapping, &process->subject,
			     &process->state) == OPEN_NEVER)
		process->status = RUNTIME_UNKNOWN_VERSION;
	process->is_told &= !process->state;
	process->open_at_ns = process->status ? INT64_MAX : now_ns + process->retry_ns;
	process->retry_ns = LESSER(process->retry_ns * 3 / 2, LONGEST_RETRY_NS);
}

/* Whether it can be read. */
static bool prepare(struct runtimes *runtimes, struct process *process, int64_t now_ns)
{
	if (!process->is_confirmed)
		return false;
	if (!process->state && now_ns >= process->open_at_ns &&
	    allows_for(&runtimes->names, process, now_ns)) {
		int64_t before_ns = thread_cpu_ns();
		try_to_open(process, now_ns);
		runtimes->names.left_ns -= thread_cpu_ns() - before_ns;
	}
	/* It is tried again and again, but the recording may end at any time. */
	bool is_overdue =
		!process->state && !process->status && process->retry_ns >= OVERDUE_RETRY_NS;
	if (!process->is_told && (process->state || process->status || is_overdue)) {
		records_runtime(&runtimes->records, &process->subject, process->reader->language,
				is_overdue ? RUNTIME_UNKNOWN_VERSION : process->status);
		process->is_told = true;
	}
	return process->state;
}

void runtimes_name_sample(struct runtimes *runtimes, const struct sample *sample, bool is_target,
			  struct naming *naming_out)
{
	*naming_out = (struct naming){ 0 };
	struct process *process = find(runtimes, sample->pid);
	/* A stranger that only sleeps is left alone. */
	if (!process || (sample->kind == SAMPLE_POLLED && !is_target && !process->state))
		return;
	int64_t now_ns = process->sampled_ns = monotonic_ns();
	process->is_target = is_target;
	if (!prepare(runtimes, process, now_ns) || !process->reader->name_sample ||
	    !sample->known_registers || !allows_for(&runtimes->names, process, now_ns))
		return;
	int64_t before_ns = thread_cpu_ns();
	remote_begin(runtimes->remote, process->living_tid, READS_TO_NAME);
	process->reader->name_sample(process->state, sample, naming_out);
	runtimes->names.left_ns -= thread_cpu_ns() - before_ns;
	naming_out->low = LESSER(naming_out->low, FURTHEST_FRAME);
	naming_out->high = LESSER(naming_out->high, FURTHEST_FRAME);
	records_renumber(&runtimes->records, naming_out->stack.frames, naming_out->stack.depth);
}

static void take_thread_name(void *context, int32_t tid, const char *name)
{
	records_thread_name(context, tid, name);
}

static void visit(struct runtimes *runtimes, struct process *process, int64_t now_ns)
{
	const struct runtime_reader *reader = process->reader;
	if (now_ns >= process->threads_named_ns + THREAD_NAMES_NS) {
		process->threads_named_ns = now_ns;
		process->living_tid = process_living_thread(process->subject.pid);
		/* Its exit goes unnoticed if other threads outlive the main one. */
		process->is_confirmed = task_process(process->subject.pid) != 0;
		remote_begin(runtimes->remote, process->living_tid, READS_TO_DUMP);
		if (reader->name_threads)
			reader->name_threads(process->state, take_thread_name, &runtimes->records);
	}
	if (!reader->dump)
		return;
	SCOPED(dump_release)
	struct dump dump = { process->subject.pid, .start_ns = monotonic_ns() };
	remote_begin(runtimes->remote, process->living_tid, READS_TO_DUMP);
	reader->dump(process->state, &dump);
	dump.end_ns = process->dumped_ns = monotonic_ns();
	records_dump(&runtimes->records, &dump);
}

/* A stranger is read only while it is at work. */
static int64_t due_ns(const struct process *process, int64_t now_ns)
{
	bool is_active = now_ns < process->sampled_ns + ACTIVE_NS;
	if (!process->sampled_ns || !process->is_confirmed || process->status ||
	    (!is_active && !process->is_target))
		return INT64_MAX;
	if (!process->reader->dump && process->state)
		return process->threads_named_ns + THREAD_NAMES_NS;
	return is_active || !process->state ? 0 : process->dumped_ns + RESTING_ROUND_NS;
}

/* Goes on from where the last round ran out of time. Returns when a process is next due. */
static int64_t make_round(struct runtimes *runtimes, int64_t now_ns)
{
	int64_t next_ns = INT64_MAX;
	for (size_t left = runtimes->processes.count; left; left--) {
		if (!allows(&runtimes->dumps, now_ns))
			return now_ns +
			       (int64_t)((double)-runtimes->dumps.left_ns / runtimes->dumps.share);
		runtimes->next = (runtimes->next + 1) % runtimes->processes.count;
		struct process *process = runtimes->processes.items[runtimes->next];
		if (allows_for(&runtimes->dumps, process, now_ns) &&
		    due_ns(process, now_ns) <= now_ns && prepare(runtimes, process, now_ns)) {
			int64_t before_ns = thread_cpu_ns();
			visit(runtimes, process, now_ns);
			int64_t spent_ns = thread_cpu_ns() - before_ns;
			runtimes->dumps.left_ns -= process->is_target
							   ? spent_ns
							   : LESSER(spent_ns, DUMP_SAVINGS_NS / 2);
		}
		next_ns = LESSER(next_ns, due_ns(process, now_ns));
	}
	return next_ns;
}

int64_t runtimes_work(struct runtimes *runtimes)
{
	if (!runtimes)
		return INT64_MAX;
	int64_t now_ns = monotonic_ns();
	if (now_ns < runtimes->round_ns)
		return runtimes->round_ns;
	int64_t next_ns = make_round(runtimes, now_ns);
	runtimes->round_ns = now_ns + MEAN_ROUND_NS / 2 + rand_r(&runtimes->seed) % MEAN_ROUND_NS;
	return GREATER(next_ns, runtimes->round_ns);
}
