/* What the samples file says of processes: their mappings, limits, runtimes and connections. */
#include "analyzer/formats/samples_reader.h"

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

struct error *samples_read_context(struct samples_file *file)
{
	for (;;) {
		struct section record;
		TRY(samples_next_record(file->reader, &record));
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
			return samples_malformed(file->reader, "a record");
	}
}
