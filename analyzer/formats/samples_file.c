#include "analyzer/formats/samples_file.h"

#include <inttypes.h>
#include <zstd.h>

#include "analyzer/formats/expansion.h"
#include "common/section.h"

enum {
	MAX_CHUNK_BYTES = 4 << 20,
	MAX_WINDOW_LOG = 23,
	MOST_FRAMES = 1024,
	MOST_KINDS_OF_TASK = 4096,
	MOST_TASKS = 1 << 16, /* Of one kind. */
};

/* The file is read twice, for one type of section each time. */
struct samples_reader {
	struct section_reader sections;
	enum architecture architecture;
	enum section_type wanted;
	uint64_t section_offset;
	uint64_t limit; /* Nothing is read from here on. */
	bool salvage, must_be_whole, saw_end, is_too_deep;
	bool has_restarted;    /* Since the latest record. */
	uint32_t first_object; /* What the records now call object 0. */

	ZSTD_DCtx *decompressor;
	byte_vector chunk;
	struct fields records;

	struct names strings;
	VECTOR(const char *) functions;
	VECTOR(const char *) frames;
	VECTOR(struct recorded_frame) user_frames;
	size_t first_frame; /* What the records now call frame 0. */
	VECTOR(const struct recorded_frame *) user_stack;
	struct recorded_dump dump;
};

static struct error *malformed(const struct samples_reader *reader, const char *what)
{
	return error_new(ERROR_BAD_TRACE, "byte %" PRIu64 ": %s is malformed",
			 reader->section_offset, what);
}

static struct error *unpack(struct samples_reader *reader, struct fields *fields)
{
	uint64_t size = fields_number(fields);
	struct span packed = fields_bytes(fields);
	if (fields->overrun || size > MAX_CHUNK_BYTES)
		return malformed(reader, "a section");
	if (expands_too_much(packed.length, size, BLOCK_ALLOWANCE))
		return error_wrap(expansion_error(), "byte %" PRIu64, reader->section_offset);
	/* The spare byte shows up a section that holds more than it says. */
	VECTOR_RESERVE(&reader->chunk, size + 1);
	ZSTD_inBuffer in = { packed.data, packed.length, 0 };
	ZSTD_outBuffer out = { reader->chunk.items, size + 1, 0 };
	while (in.pos < in.size && out.pos < out.size)
		if (ZSTD_isError(ZSTD_decompressStream(reader->decompressor, &out, &in)))
			return malformed(reader, "compressed data");
	if (out.pos != size)
		return malformed(reader, "compressed data");
	reader->records = (struct fields){ reader->chunk.items, reader->chunk.items + size, false };
	return NULL;
}

/* Leaves no records only at the end of the file. */
static struct error *load_records(struct samples_reader *reader)
{
	while (!fields_remain(&reader->records) && reader->sections.offset < reader->limit) {
		reader->section_offset = reader->sections.offset;
		struct section section;
		TRY(section_read(&reader->sections, &section));
		reader->saw_end |= section.type == SECTION_SAMPLES_END;
		if (!section.type && reader->must_be_whole && !reader->saw_end)
			return error_new(ERROR_BAD_TRACE, "byte %" PRIu64 ": it is cut short",
					 reader->section_offset);
		if (!section.type)
			reader->limit = reader->section_offset;
		if (section.type == SECTION_SAMPLES_RESTART) {
			ZSTD_DCtx_reset(reader->decompressor, ZSTD_reset_session_only);
			reader->functions.count = 0;
			reader->first_frame = reader->user_frames.count;
			reader->has_restarted = true;
		}
		if (section.type == reader->wanted)
			TRY(unpack(reader, &section.fields));
	}
	return NULL;
}

/* The type is 0 at the end of the file. */
static struct error *next_record(struct samples_reader *reader, struct section *record)
{
	*record = (struct section){ 0 };
	TRY(load_records(reader));
	if (!fields_remain(&reader->records))
		return NULL;
	uint64_t type = fields_number(&reader->records);
	struct span body = fields_bytes(&reader->records);
	if (reader->records.overrun || !type || type > UINT32_MAX)
		return malformed(reader, "a record");
	const uint8_t *start = (const uint8_t *)body.data;
	*record = (struct section){ type, { start, start + body.length, false } };
	return NULL;
}

static uint64_t number_below(struct fields *fields, uint64_t bound)
{
	uint64_t number = fields_number(fields);
	fields->overrun |= number >= bound;
	return number < bound ? number : 0;
}

static int32_t read_id(struct fields *fields)
{
	return (int32_t)number_below(fields, INT32_MAX);
}

static const char *read_text(struct samples_reader *reader, struct fields *fields)
{
	return names_keep(&reader->strings, fields_bytes(fields));
}

static void read_object(struct samples_file *file, struct fields *fields)
{
	struct recorded_object object = { .copy = "" };
	object.path = read_text(file->reader, fields);
	object.build_id = read_text(file->reader, fields);
	object.size = fields_number(fields);
	object.modified_ns = (int64_t)fields_number(fields);
	/* It will become part of a path. */
	fields->overrun |= object.build_id[strspn(object.build_id, "0123456789abcdef")] != '\0';
	if (!fields->overrun)
		VECTOR_PUSH(&file->objects, object);
}

static void read_copy(struct samples_file *file, struct fields *fields)
{
	uint32_t first = file->reader->first_object;
	uint32_t number = first + number_below(fields, file->objects.count - first);
	AUTO(free) char *name = text_format(FORMAT_OBJECT_FILE, number);
	if (!fields->overrun)
		file->objects.items[number].copy =
			names_keep(&file->reader->strings, span_of(name));
}

static void read_change(struct samples_file *file, struct fields *fields, enum change_kind kind)
{
	struct recorded_change change = { .kind = kind, .object = NO_INDEX };
	change.sequence = file->changes.count;
	change.time_ns = fields_time(fields);
	change.pid = read_id(fields);
	if (kind == CHANGE_FORK)
		change.parent_pid = read_id(fields);
	if (kind == CHANGE_MAP) {
		change.start = fields_number(fields);
		change.length = number_below(fields, UINT64_MAX - change.start);
		change.offset = fields_number(fields);
		uint32_t first = file->reader->first_object;
		uint32_t ordinal = number_below(fields, file->objects.count - first + 1);
		change.object = ordinal ? first + ordinal - 1 : NO_INDEX;
	}
	if (!fields->overrun)
		VECTOR_PUSH(&file->changes, change);
}

static void read_reading(struct samples_file *file, struct fields *fields)
{
	struct recorded_reading reading = { .time_ns = fields_time(fields) };
	reading.tid = read_id(fields);
	uint64_t counter = fields_number(fields);
	reading.counter = (enum counter)counter;
	reading.raw = fields_number(fields);
	reading.enabled_ns = fields_time(fields);
	reading.running_ns = fields_time(fields);
	if (!fields->overrun && counter < COUNTER_COUNT)
		VECTOR_PUSH(&file->readings, reading);
}

static void read_command(struct samples_file *file, struct fields *fields)
{
	struct recorded_command command = { .text = read_text(file->reader, fields) };
	command.time_ns = fields_time(fields);
	command.pid = read_id(fields);
	if (!fields->overrun)
		VECTOR_PUSH(&file->commands, command);
}

static void read_limit(struct samples_file *file, struct fields *fields)
{
	struct recorded_limit limit = { .cgroup = read_text(file->reader, fields) };
	limit.setting = read_text(file->reader, fields);
	limit.value = read_text(file->reader, fields);
	limit.time_ns = fields_time(fields);
	limit.pid = read_id(fields);
	if (!fields->overrun)
		VECTOR_PUSH(&file->limits, limit);
}

/* A later version may know more languages. */
static void read_runtime(struct samples_file *file, struct fields *fields)
{
	struct recorded_runtime runtime = { .version = read_text(file->reader, fields) };
	runtime.time_ns = fields_time(fields);
	runtime.pid = read_id(fields);
	uint64_t language = fields_number(fields), status = fields_number(fields);
	runtime.language = (enum language)language;
	runtime.status = (enum runtime_status)status;
	if (!fields->overrun && language && language < LANGUAGE_COUNT &&
	    status < RUNTIME_STATUS_COUNT)
		VECTOR_PUSH(&file->runtimes, runtime);
}

static void read_thread_name(struct samples_file *file, struct fields *fields)
{
	struct recorded_thread_name name = { .name = read_text(file->reader, fields) };
	name.time_ns = fields_time(fields);
	name.tid = read_id(fields);
	if (!fields->overrun)
		VECTOR_PUSH(&file->thread_names, name);
}

static void read_unread(struct samples_file *file, struct fields *fields)
{
	struct recorded_unread unread = { .time_ns = fields_time(fields) };
	unread.pid = read_id(fields);
	unread.port = read_id(fields);
	unread.connections = read_id(fields);
	unread.since_ns = fields_time(fields);
	if (!fields->overrun)
		VECTOR_PUSH(&file->unread, unread);
}

/* It may become part of a command. */
static const char *read_address(struct samples_reader *reader, struct fields *fields)
{
	const char *address = read_text(reader, fields);
	fields->overrun |= address[strspn(address, "0123456789abcdef.:")] != '\0';
	return address;
}

static void read_connection(struct samples_file *file, struct fields *fields)
{
	struct recorded_connection connection = { .local = read_address(file->reader, fields) };
	connection.remote = read_address(file->reader, fields);
	connection.time_ns = fields_time(fields);
	connection.local_port = (int32_t)number_below(fields, UINT16_MAX + 1);
	connection.remote_port = (int32_t)number_below(fields, UINT16_MAX + 1);
	connection.pid = read_id(fields);
	connection.tid = read_id(fields);
	connection.flags = fields_number(fields);
	if (!fields->overrun)
		VECTOR_PUSH(&file->connections, connection);
}

static struct error *read_context(struct samples_file *file)
{
	for (;;) {
		struct section record;
		TRY(next_record(file->reader, &record));
		if (!record.type)
			return NULL;
		if (file->reader->has_restarted)
			file->reader->first_object = file->objects.count;
		file->reader->has_restarted = false;
		if (record.type == RECORD_OBJECT)
			read_object(file, &record.fields);
		else if (record.type == RECORD_COPY)
			read_copy(file, &record.fields);
		else if (record.type == RECORD_MAP)
			read_change(file, &record.fields, CHANGE_MAP);
		else if (record.type == RECORD_FORK)
			read_change(file, &record.fields, CHANGE_FORK);
		else if (record.type == RECORD_EXEC)
			read_change(file, &record.fields, CHANGE_EXEC);
		else if (record.type == RECORD_READING)
			read_reading(file, &record.fields);
		else if (record.type == RECORD_COMMAND)
			read_command(file, &record.fields);
		else if (record.type == RECORD_CGROUP_LIMIT)
			read_limit(file, &record.fields);
		else if (record.type == RECORD_RUNTIME)
			read_runtime(file, &record.fields);
		else if (record.type == RECORD_THREAD_NAME)
			read_thread_name(file, &record.fields);
		else if (record.type == RECORD_UNREAD)
			read_unread(file, &record.fields);
		else if (record.type == RECORD_CONNECTION)
			read_connection(file, &record.fields);
		if (record.fields.overrun)
			return malformed(file->reader, "a record");
	}
}

/* With salvage, the file ends where the damage starts. */
static struct error *judge(struct samples_file *file, struct error *err)
{
	if (!err)
		return NULL;
	struct samples_reader *reader = file->reader;
	reader->limit = reader->section_offset;
	reader->records = (struct fields){ 0 };
	err = error_wrap(err, "file " FORMAT_SAMPLES_FILE);
	if (!reader->salvage)
		return error_hint(err, SALVAGE_HINT);
	error_free(file->damage);
	file->damage = err;
	return NULL;
}

static int change_order(const void *left, const void *right)
{
	const struct recorded_change *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->sequence, b->sequence);
}

static int reading_order(const void *left, const void *right)
{
	const struct recorded_reading *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->enabled_ns, b->enabled_ns);
}

static void start_pass(struct samples_reader *reader, enum section_type wanted)
{
	reader->wanted = wanted;
	reader->sections.offset = FORMAT_FILE_HEADER_SIZE;
	ZSTD_DCtx_reset(reader->decompressor, ZSTD_reset_session_only);
}

struct error *samples_file_open(const struct recording *recording, bool salvage,
				struct samples_file **file_out)
{
	*file_out = NULL;
	if (recording_lacks(recording, FORMAT_SAMPLES_FILE))
		return NULL;
	AUTO(samples_file_close) struct samples_file *file = NEW(struct samples_file);
	struct samples_reader *reader = file->reader = NEW(struct samples_reader);
	reader->limit = UINT64_MAX;
	reader->architecture = recording->architecture;
	reader->salvage = salvage;
	reader->must_be_whole = recording_is_whole(recording);
	reader->decompressor = memory_require(ZSTD_createDCtx());
	ZSTD_DCtx_setParameter(reader->decompressor, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);

	struct error *err =
		section_reader_open(&reader->sections, recording->folder_fd, FORMAT_SAMPLES_FILE);
	start_pass(reader, SECTION_CONTEXT);
	TRY(judge(file, err ?: read_context(file)));
	VECTOR_SORT(&file->changes, change_order);
	VECTOR_SORT(&file->readings, reading_order);
	start_pass(reader, SECTION_SAMPLES);
	*file_out = TAKE(file);
	return NULL;
}

static uint64_t read_depth(struct samples_reader *reader, struct fields *fields)
{
	uint64_t depth = fields_number(fields);
	reader->is_too_deep |= depth > MOST_FRAMES;
	fields->overrun |= reader->is_too_deep;
	return reader->is_too_deep ? 0 : depth;
}

static void read_frame(struct samples_reader *reader, struct fields *fields)
{
	struct recorded_frame frame = { .function = read_text(reader, fields),
					.number = reader->user_frames.count };
	frame.object = read_text(reader, fields);
	frame.is_named = fields_number(fields);
	frame.is_generated = fields_number(fields);
	if (fields_remain(fields)) {
		const char *path = read_text(reader, fields);
		frame.file = *path ? path : NULL;
		frame.line = number_below(fields, UINT64_C(1) << 32);
		uint64_t language = fields_number(fields);
		frame.language = language < LANGUAGE_COUNT ? language : LANGUAGE_NONE;
		frame.origin = number_below(fields, ORIGIN_COUNT);
		frame.flags = fields_number(fields);
	}
	VECTOR_PUSH(&reader->user_frames, frame);
}

static void read_frame_numbers(struct samples_reader *reader, struct fields *fields)
{
	size_t first = reader->first_frame;
	for (uint64_t left = read_depth(reader, fields); left; left--) {
		uint64_t number = first + number_below(fields, reader->user_frames.count - first);
		if (!fields->overrun)
			VECTOR_PUSH(&reader->user_stack, &reader->user_frames.items[number]);
	}
}

static void read_user_stack(struct samples_reader *reader, struct fields *fields,
			    struct recorded_sample *sample)
{
	reader->user_stack.count = 0;
	read_frame_numbers(reader, fields);
	sample->frames = reader->user_stack.items;
	sample->frame_count = reader->user_stack.count;
	const char *symbol = read_text(reader, fields);
	sample->symbol = *symbol ? symbol : NULL;
}

/* False for a kind of sample that a later version added. */
static bool read_sample(struct samples_reader *reader, struct fields *fields,
			struct recorded_sample *sample)
{
	*sample = (struct recorded_sample){ .time_ns = fields_time(fields) };
	uint64_t kind = fields_number(fields);
	sample->kind = (enum sample_kind)kind;
	sample->pid = read_id(fields);
	sample->tid = read_id(fields);
	sample->wakee = read_id(fields);
	sample->first_argument = fields_number(fields);
	const char *path = read_text(reader, fields);
	sample->file = *path ? path : NULL;

	reader->frames.count = 0;
	for (uint64_t left = read_depth(reader, fields); left; left--) {
		uint64_t number = number_below(fields, reader->functions.count);
		if (!fields->overrun)
			VECTOR_PUSH(&reader->frames, reader->functions.items[number]);
	}
	sample->kernel_functions = reader->frames.items;
	sample->kernel_depth = reader->frames.count;

	sample->architecture = reader->architecture;
	unsigned registers = register_roles(reader->architecture)->count;
	sample->known_registers = number_below(fields, REGISTER_BIT(registers));
	for (unsigned i = 0; i < registers; i++)
		if (sample->known_registers >> i & 1)
			sample->registers[i] = fields_number(fields);
	sample->stack = fields_bytes(fields);
	if (fields_remain(fields))
		read_user_stack(reader, fields, sample);
	if (fields_remain(fields))
		sample->key = number_below(fields, UINT64_C(1) << 32);
	if (fields_remain(fields)) {
		sample->low = read_id(fields);
		sample->high = read_id(fields);
		sample->blocker.id = read_id(fields);
	}
	uint64_t blocker = fields_remain(fields) ? fields_number(fields) : BLOCKER_RUNTIME;
	if (blocker < BLOCKER_KIND_COUNT)
		sample->blocker.kind = (enum blocker_kind)blocker;
	else
		sample->blocker = NO_BLOCKER;
	return kind <= SAMPLE_POLLED;
}

static struct recorded_tasks read_task(struct samples_reader *reader, struct fields *fields)
{
	struct recorded_tasks task = { .tid = read_id(fields),
				       .first_frame = reader->user_stack.count };
	uint64_t state = fields_number(fields);
	task.state = state < TASK_STATE_COUNT ? state : TASK_OTHER;
	task.queue = read_id(fields);
	task.holds = read_id(fields);
	task.flags = fields_number(fields);
	task.count = number_below(fields, MOST_TASKS);
	read_frame_numbers(reader, fields);
	task.depth = reader->user_stack.count - task.first_frame;
	return task;
}

static bool read_dump(struct samples_reader *reader, struct fields *fields,
		      struct recorded_sample *sample)
{
	struct recorded_dump *dump = &reader->dump;
	*sample = (struct recorded_sample){ .time_ns = fields_time(fields), .dump = dump };
	dump->length_ns = fields_time(fields);
	sample->pid = read_id(fields);
	dump->is_partial = fields_number(fields);
	dump->tasks.count = reader->user_stack.count = 0;
	for (uint64_t left = number_below(fields, MOST_KINDS_OF_TASK); left && !fields->overrun;
	     left--)
		VECTOR_PUSH(&dump->tasks, read_task(reader, fields));
	sample->frames = reader->user_stack.items;
	sample->frame_count = reader->user_stack.count;
	return true;
}

static struct error *next_sample(struct samples_reader *reader, struct recorded_sample *sample,
				 bool *more_out)
{
	while (!*more_out) {
		struct section record;
		TRY(next_record(reader, &record));
		if (!record.type)
			break;
		if (record.type == RECORD_FUNCTION)
			VECTOR_PUSH(&reader->functions, read_text(reader, &record.fields));
		if (record.type == RECORD_FRAME)
			read_frame(reader, &record.fields);
		bool found =
			(record.type == RECORD_SAMPLE &&
			 read_sample(reader, &record.fields, sample)) ||
			(record.type == RECORD_DUMP && read_dump(reader, &record.fields, sample));
		if (record.fields.overrun)
			return malformed(reader, reader->is_too_deep
							 ? "a sample of over 1024 frames"
							 : "a sample");
		*more_out = found;
	}
	return NULL;
}

struct error *samples_file_next(struct samples_file *file, struct recorded_sample *sample,
				bool *more_out)
{
	*more_out = !file->reader && file->source.next(file->source.state, sample);
	return !file->reader ? NULL : judge(file, next_sample(file->reader, sample, more_out));
}

static void reader_free(struct samples_reader *reader)
{
	section_reader_close(&reader->sections);
	ZSTD_freeDCtx(reader->decompressor);
	names_release(&reader->strings);
	free(reader->chunk.items);
	free(reader->functions.items);
	free(reader->frames.items);
	free(reader->user_frames.items);
	free(reader->user_stack.items);
	free(reader->dump.tasks.items);
	free(reader);
}

void samples_file_close(struct samples_file *file)
{
	if (!file)
		return;
	if (file->reader)
		reader_free(file->reader);
	if (file->source.release)
		file->source.release(file->source.state);
	free(file->objects.items);
	free(file->changes.items);
	free(file->readings.items);
	free(file->commands.items);
	free(file->limits.items);
	free(file->runtimes.items);
	free(file->thread_names.items);
	free(file->unread.items);
	free(file->connections.items);
	error_free(file->damage);
	free(file);
}
