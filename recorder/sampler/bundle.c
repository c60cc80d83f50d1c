#include "recorder/sampler/bundle.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "common/units.h"
#include "recorder/sampler/build_id.h"
#include "recorder/sampler/objects.h"
#include "recorder/tasks.h"

#define DEBUG_FILE "/usr/lib/debug/.build-id/%.2s/%s.debug"
/* A report complains if it lacks a binary with this share of the samples. */
#define BUSY_SHARE 0.05
/* For all the others together: a quiet program may still hold the target up. */
#define ALLOWANCE_BYTES (64 * MIB)

enum {
	MAX_FILES = 2048,
	MAX_RANGES = 1 << 20,
	MAX_ANCESTORS = 16,
};

struct file {
	uint32_t number;
	int fd;
	uint64_t size;
	uint64_t samples, latest_sample;
	bool serves_target, is_copied;
};

struct range {
	uint64_t start, end;
	uint32_t file;
};

struct process {
	int32_t parent_pid;          /* Whose mappings it shares; 0 after an exec. */
	VECTOR(struct range) ranges; /* Sorted, and disjoint. */
};

struct bundle {
	const char *target_glob;
	struct map matches; /* By tid: whether its name matches. */
	VECTOR(struct file) files;
	struct map files_by_number;
	/* Those that exited stay, since their samples are read after their exit. */
	VECTOR(struct process) processes;
	struct map processes_by_pid;
	size_t range_count, not_held;
	uint64_t samples;
};

struct bundle *bundle_new(const char *target_glob)
{
	struct bundle *bundle = NEW(struct bundle);
	bundle->target_glob = target_glob;
	return bundle;
}

void bundle_free(struct bundle *bundle)
{
	if (!bundle)
		return;
	VECTOR_EACH(file, &bundle->files)
		close(file->fd);
	VECTOR_EACH(process, &bundle->processes)
		free(process->ranges.items);
	free(bundle->files.items);
	free(bundle->processes.items);
	map_release(&bundle->matches);
	map_release(&bundle->files_by_number);
	map_release(&bundle->processes_by_pid);
	free(bundle);
}

/* It is held open, since it may be replaced or deleted before the end. */
void bundle_note_object(struct bundle *bundle, uint32_t number, int fd, uint64_t size)
{
	if (!bundle || fd < 0)
		return;
	int held = bundle->files.count < MAX_FILES ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
	bundle->not_held += held < 0;
	if (held < 0)
		return;
	map_set(&bundle->files_by_number, number, bundle->files.count);
	VECTOR_PUSH(&bundle->files, (struct file){ .number = number, .fd = held, .size = size });
}

static struct process *process_of(struct bundle *bundle, int32_t pid)
{
	return MAP_ITEM(&bundle->processes_by_pid, &bundle->processes, (uint32_t)pid,
			(struct process){ 0 });
}

static size_t first_ending_after(const struct process *process, uint64_t address)
{
	return FIRST_WHERE(i, 0, process->ranges.count, process->ranges.items[i].end > address);
}

void bundle_note_mapping(struct bundle *bundle, const struct mapping *mapping, uint32_t number)
{
	uint32_t file = bundle ? map_get(&bundle->files_by_number, number) : NO_INDEX;
	if (file == NO_INDEX)
		return;
	if (bundle->range_count >= MAX_RANGES) {
		bundle->files.items[file].samples++;
		return;
	}
	struct process *process = process_of(bundle, mapping->pid);
	const struct range range = { mapping->start, mapping->start + mapping->length, file };
	VECTOR_RESERVE(&process->ranges, 1);
	struct range *all = process->ranges.items;
	size_t count = process->ranges.count, first = first_ending_after(process, range.start);
	size_t after = FIRST_WHERE(i, first, count, all[i].start >= range.end);
	memmove(all + first + 1, all + after, (count - after) * sizeof(*all));
	all[first] = range;
	process->ranges.count = count - (after - first) + 1;
	bundle->range_count += process->ranges.count - count;
}

void bundle_note_fork(struct bundle *bundle, int32_t parent_pid, int32_t pid)
{
	if (!bundle || pid == parent_pid)
		return;
	struct process *process = process_of(bundle, pid);
	bundle->range_count -= process->ranges.count;
	free(process->ranges.items);
	*process = (struct process){ .parent_pid = parent_pid };
}

/* Its earlier mappings stay for the samples that are still to be read. */
void bundle_note_exec(struct bundle *bundle, int32_t pid)
{
	if (!bundle)
		return;
	process_of(bundle, pid)->parent_pid = 0;
	map_remove(&bundle->matches, (uint32_t)pid);
}

static bool has_target_name(struct bundle *bundle, const struct sample *sample)
{
	if (!bundle->target_glob)
		return false;
	uint32_t matches = map_get(&bundle->matches, (uint32_t)sample->tid);
	if (matches != NO_INDEX)
		return matches;
	struct task task;
	matches = (task_read(sample->pid, sample->tid, &task) &&
		   fnmatch(bundle->target_glob, task.name, 0) == 0) ||
		  (task_read(sample->pid, sample->pid, &task) &&
		   fnmatch(bundle->target_glob, task.name, 0) == 0);
	map_set(&bundle->matches, (uint32_t)sample->tid, matches);
	return matches;
}

static void note_address(struct bundle *bundle, const struct process *process, uint64_t address,
			 bool is_target)
{
	if (address < process->ranges.items[0].start)
		return;
	size_t at = first_ending_after(process, address);
	if (at == process->ranges.count || process->ranges.items[at].start > address)
		return;
	struct file *file = &bundle->files.items[process->ranges.items[at].file];
	file->samples += file->latest_sample != bundle->samples;
	file->latest_sample = bundle->samples;
	file->serves_target |= is_target;
}

/* Without unwinding, any word of the stack may be a return address. */
static void note_stack(struct bundle *bundle, const struct process *process,
		       const struct sample *sample, bool is_target)
{
	for (unsigned i = 0; i < SAMPLE_REGISTERS; i++)
		if (sample_knows(sample, i))
			note_address(bundle, process, code_address(sample->registers[i]),
				     is_target);
	uint64_t word;
	for (size_t at = 0; at + sizeof(word) <= sample->stack.length; at += sizeof(word)) {
		memcpy(&word, sample->stack.data + at, sizeof(word));
		note_address(bundle, process, code_address(word), is_target);
	}
}

void bundle_note_sample(struct bundle *bundle, const struct sample *sample, bool is_target)
{
	if (!bundle || !sample->known_registers || sample->pid == getpid())
		return;
	is_target = is_target || has_target_name(bundle, sample);
	if (sample->kind == SAMPLE_POLLED && bundle->target_glob && !is_target)
		return;
	bundle->samples++;
	int32_t pid = sample->pid;
	for (int i = 0; pid && i < MAX_ANCESTORS; i++) {
		const struct process *process = process_of(bundle, pid);
		if (process->ranges.count)
			note_stack(bundle, process, sample, is_target);
		pid = process->parent_pid;
	}
}

void bundle_note_copy(struct bundle *bundle, uint32_t number)
{
	uint32_t file = bundle ? map_get(&bundle->files_by_number, number) : NO_INDEX;
	if (file != NO_INDEX)
		bundle->files.items[file].is_copied = true;
}

static int open_debug_file(const struct file *file, uint64_t *size_out)
{
	struct build_id id;
	if (!build_id_read(file->fd, &id) || strlen(id.text) <= 2)
		return -1;
	AUTO(free) char *path = text_format(DEBUG_FILE, id.text, id.text + 2);
	AUTO(close) int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	*size_out = status.st_size;
	return open_for_reading(handle);
}

struct copier {
	struct output *output;
	uint64_t allowance_bytes;
	size_t missing;
};

static bool copy(struct copier *copier, const char *name, int fd, uint64_t size, bool matters)
{
	bool is_copied = (matters || size <= copier->allowance_bytes) &&
			 output_copy(copier->output, name, fd, size);
	copier->missing += matters && !is_copied;
	if (is_copied && !matters)
		copier->allowance_bytes -= size;
	return is_copied;
}

static bool matters(const struct bundle *bundle, const struct file *file)
{
	return file->serves_target || RATIO(file->samples, bundle->samples) >= BUSY_SHARE;
}

static int by_importance(const void *left, const void *right)
{
	const struct file *a = left, *b = right;
	return COMPARE(b->serves_target, a->serves_target) ?: COMPARE(b->samples, a->samples);
}

size_t bundle_copy(struct bundle *bundle, struct output *output)
{
	if (!bundle)
		return 0;
	SCOPED(vector_release) VECTOR(struct file) wanted = { 0 };
	VECTOR_EACH(file, &bundle->files)
		if (file->samples)
			VECTOR_PUSH(&wanted, *file);
	VECTOR_SORT(&wanted, by_importance);
	struct copier copier = { output, ALLOWANCE_BYTES, bundle->not_held };
	VECTOR_EACH(file, &wanted) {
		AUTO(free) char *name = text_format(FORMAT_OBJECT_FILE, file->number);
		file->is_copied = file->is_copied ||
				  copy(&copier, name, file->fd, file->size, matters(bundle, file));
	}
	/* These are large, and must not crowd out a binary. */
	VECTOR_EACH(file, &wanted) {
		uint64_t size = 0;
		AUTO(close) int fd = file->is_copied ? open_debug_file(file, &size) : -1;
		AUTO(free) char *name = text_format(FORMAT_DEBUG_FILE, file->number);
		if (fd >= 0)
			copy(&copier, name, fd, size, matters(bundle, file));
	}
	return copier.missing;
}
