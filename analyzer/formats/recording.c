#include "analyzer/formats/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "common/section.h"

static const char *read_text(struct recording *recording, struct fields *fields)
{
	return names_keep(&recording->strings, fields_bytes(fields));
}

static int32_t read_id(struct fields *fields)
{
	return (int32_t)(fields_number(fields) & INT32_MAX);
}

/* Each reader returns false for contents that cannot be right. */
static bool read_machine(struct recording *recording, struct fields *fields)
{
	if (recording->kernel)
		return false;
	fields_bytes(fields); /* The recorder's version. */
	recording->kernel = read_text(recording, fields);
	recording->architecture = architecture_named(fields_bytes(fields));
	struct page_layout *layout = &recording->layout;
	layout->big_endian = fields_number(fields);
	layout->long_size = read_id(fields);
	layout->page_size = read_id(fields);
	recording->buffer_bytes = fields_number(fields);
	recording->recorder_pid = read_id(fields);
	for (uint64_t left = fields_number(fields); left && !fields->overrun; left--) {
		uint64_t number = fields_number(fields);
		if (number >= FORMAT_MAX_CPUS ||
		    (recording->cpus.count && number <= VECTOR_LAST(&recording->cpus)->number))
			return false;
		VECTOR_PUSH(&recording->cpus, (struct recorded_cpu){ .number = number });
	}
	uint64_t online = fields_remain(fields) ? fields_number(fields) : 0;
	recording->online_cpus = LESSER(online ?: recording->cpus.count, recording->cpus.count);
	return recording->cpus.count && (layout->long_size == 4 || layout->long_size == 8) &&
	       layout->page_size >= 64 && layout->page_size <= FORMAT_MAX_PAGE_SIZE;
}

static bool read_host(struct recording *recording, struct fields *fields)
{
	const char *host = read_text(recording, fields), *boot_id = read_text(recording, fields);
	recording->host = *host ? host : NULL;
	recording->boot_id = *boot_id ? boot_id : NULL;
	return true;
}

static bool read_source(struct recording *recording, struct fields *fields)
{
	uint64_t backend = fields_number(fields);
	if (backend >= BACKEND_COUNT || recording->stretches.count)
		return false;
	recording->backend = backend;
	recording->facts = fields_number(fields) & ((1U << FACT_COUNT) - 1);
	recording->call_names.count = 0;
	for (uint64_t left = fields_number(fields); left && !fields->overrun; left--)
		VECTOR_PUSH(&recording->call_names, read_text(recording, fields));
	return true;
}

static void add_count(uint64_t *sum, struct fields *fields)
{
	uint64_t more = fields_number(fields);
	*sum += LESSER(more, INT64_MAX - *sum);
}

static bool read_dropped(struct recording *recording, struct fields *fields)
{
	fields_time(fields);
	add_count(&recording->dropped_stacks, fields);
	add_count(&recording->dropped_events, fields);
	return true;
}

static bool read_event_format(struct recording *recording, struct fields *fields)
{
	struct recorded_format format = { .system = read_text(recording, fields) };
	format.text = read_text(recording, fields);
	VECTOR_PUSH(&recording->formats, format);
	return true;
}

static bool read_disks(struct recording *recording, struct fields *fields)
{
	while (fields_remain(fields)) {
		struct recorded_disk disk = { .device = fields_number(fields) << 20 };
		disk.device |= fields_number(fields);
		disk.name = read_text(recording, fields);
		VECTOR_PUSH(&recording->disks, disk);
	}
	return true;
}

static bool read_interfaces(struct recording *recording, struct fields *fields)
{
	while (fields_remain(fields)) {
		struct recorded_interface interface = { .name = read_text(recording, fields) };
		interface.megabits = fields_number(fields);
		VECTOR_PUSH(&recording->interfaces, interface);
	}
	return true;
}

static bool read_target(struct recording *recording, struct fields *fields)
{
	uint64_t kind = fields_number(fields);
	recording->target_kind = kind <= TARGET_CGROUP ? kind : TARGET_PIDS;
	recording->target_text = read_text(recording, fields);
	return true;
}

static bool read_target_pids(struct recording *recording, struct fields *fields)
{
	while (fields_remain(fields))
		VECTOR_PUSH(&recording->target_pids, read_id(fields));
	return true;
}

static bool read_target_names(struct recording *recording, struct fields *fields)
{
	while (fields_remain(fields))
		VECTOR_PUSH(&recording->target_names, read_text(recording, fields));
	return true;
}

static bool read_resume(struct recording *recording, struct fields *fields)
{
	int64_t from_ns = fields_time(fields);
	if (recording->stretches.count && from_ns < VECTOR_LAST(&recording->stretches)->to_ns)
		return false;
	VECTOR_PUSH(&recording->stretches,
		    (struct recorded_stretch){ .from_ns = from_ns, .to_ns = INT64_MAX });
	return true;
}

static bool read_tasks(struct recording *recording, struct fields *fields)
{
	if (!recording->stretches.count)
		return false;
	while (fields_remain(fields)) {
		struct recorded_task task = { .tid = read_id(fields) };
		task.pid = read_id(fields);
		task.parent_pid = read_id(fields);
		task.state = (char)fields_number(fields);
		task.in_kernel = fields_number(fields) & 1;
		task.start_ns = fields_time(fields);
		task.name = read_text(recording, fields);
		VECTOR_PUSH(&VECTOR_LAST(&recording->stretches)->tasks, task);
	}
	return true;
}

static bool read_pause(struct recording *recording, struct fields *fields)
{
	int64_t to_ns = fields_time(fields);
	if (!recording->stretches.count || to_ns < VECTOR_LAST(&recording->stretches)->from_ns)
		return false;
	VECTOR_LAST(&recording->stretches)->to_ns = to_ns;
	return true;
}

static bool read_steal(struct recording *recording, struct fields *fields)
{
	struct recorded_steal steal = { .from_ns = fields_time(fields) };
	steal.to_ns = fields_time(fields);
	steal.stolen_ns = fields_time(fields);
	steal.busy_ns = fields_time(fields);
	VECTOR_PUSH(&recording->steals, steal);
	return steal.from_ns <= steal.to_ns;
}

static bool read_warning(struct recording *recording, struct fields *fields)
{
	struct recorded_warning warning = { .code = read_text(recording, fields) };
	warning.message = read_text(recording, fields);
	VECTOR_PUSH(&recording->warnings, warning);
	return true;
}

static bool read_end(struct recording *recording, struct fields *fields)
{
	recording->end_ns = fields_time(fields);
	uint64_t reason = fields_number(fields);
	recording->end_reason = LESSER(reason, END_IO_ERROR);
	VECTOR_EACH(cpu, &recording->cpus) {
		cpu->file_size = fields_number(fields);
		cpu->lost = fields_number(fields);
	}
	recording->complete = !fields->overrun;
	return true;
}

static bool (*const readers[])(struct recording *recording, struct fields *fields) = {
	[SECTION_MACHINE] = read_machine, [SECTION_EVENT_FORMAT] = read_event_format,
	[SECTION_DISK] = read_disks,      [SECTION_INTERFACE] = read_interfaces,
	[SECTION_TARGET] = read_target,   [SECTION_TARGET_PIDS] = read_target_pids,
	[SECTION_RESUME] = read_resume,   [SECTION_TASKS] = read_tasks,
	[SECTION_PAUSE] = read_pause,     [SECTION_WARNING] = read_warning,
	[SECTION_END] = read_end,         [SECTION_TARGET_NAMES] = read_target_names,
	[SECTION_STEAL] = read_steal,     [SECTION_SOURCE] = read_source,
	[SECTION_DROPPED] = read_dropped, [SECTION_HOST] = read_host,
};

static struct error *read_sections(struct recording *recording, struct section_reader *reader)
{
	for (;;) {
		uint64_t offset = reader->offset;
		struct section section;
		TRY(section_read(reader, &section));
		if (!section.type)
			return NULL;
		if (section.type >= ARRAY_SIZE(readers) || !readers[section.type])
			continue;
		if (readers[section.type](recording, &section.fields) && !section.fields.overrun)
			continue;
		if (section.type == SECTION_MACHINE)
			recording->kernel = NULL;
		return error_new(
			ERROR_BAD_TRACE, "byte %" PRIu64 ": a section of type %u is malformed%s",
			offset, section.type,
			recording->cpus.count == FORMAT_MAX_CPUS ? " (the limit is 8192 CPUs)"
								 : "");
	}
}

static struct error *read_meta(struct recording *recording, bool salvage)
{
	SCOPED(section_reader_close) struct section_reader reader;
	TRY(section_reader_open(&reader, recording->folder_fd, FORMAT_META_FILE));
	struct error *err = read_sections(recording, &reader);
	if (!recording->kernel)
		return err ?: error_new(ERROR_BAD_TRACE, "it ends before describing the machine");
	if (err && !salvage)
		return error_hint(err, SALVAGE_HINT);
	if (err)
		recording->damage = error_wrap(err, "file " FORMAT_META_FILE);
	return NULL;
}

struct error *recording_open(const char *path, bool salvage, struct recording **recording_out)
{
	AUTO(recording_close) struct recording *recording = NEW(struct recording);
	recording->target_text = "";
	recording->folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (recording->folder_fd < 0)
		return error_from_errno("cannot open it");
	if (faccessat(recording->folder_fd, FORMAT_META_FILE, F_OK, 0) != 0 && errno == ENOENT)
		return error_new(ERROR_BAD_TRACE,
				 "this folder is not a recording: it has no file '%s'",
				 FORMAT_META_FILE);
	struct error *err = read_meta(recording, salvage);
	if (err)
		return error_wrap(err, "file " FORMAT_META_FILE);
	*recording_out = TAKE(recording);
	return NULL;
}

bool recording_lacks(const struct recording *recording, const char *name)
{
	struct stat status;
	if (fstatat(recording->folder_fd, name, &status, 0) != 0)
		return errno == ENOENT;
	return status.st_size < FORMAT_FILE_HEADER_SIZE && !recording_is_whole(recording);
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	close_on_exit(&recording->folder_fd);
	VECTOR_EACH(stretch, &recording->stretches)
		free(stretch->tasks.items);
	free(recording->stretches.items);
	free(recording->cpus.items);
	free(recording->call_names.items);
	free(recording->formats.items);
	free(recording->disks.items);
	free(recording->interfaces.items);
	free(recording->steals.items);
	free(recording->warnings.items);
	free(recording->target_pids.items);
	free(recording->target_names.items);
	error_free(recording->damage);
	names_release(&recording->strings);
	free(recording);
}
