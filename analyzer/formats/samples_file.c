#include "analyzer/formats/samples_file.h"

#include "analyzer/formats/samples_reader.h"

enum {
	MAX_WINDOW_LOG = 23,
	MOST_FRAMES = 1024,
	MOST_KINDS_OF_TASK = 4096,
	MOST_TASKS = 1 << 16, /* Of one kind. */
};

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
	samples_start_pass(reader, SECTION_CONTEXT);
	TRY(judge(file, err ?: samples_read_context(file)));
	VECTOR_SORT(&file->changes, change_order);
	VECTOR_SORT(&file->readings, reading_order);
	samples_start_pass(reader, SECTION_SAMPLES);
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
		TRY(samples_next_record(reader, &record));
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
			return samples_malformed(reader, reader->is_too_deep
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
