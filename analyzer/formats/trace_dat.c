#include "analyzer/formats/trace_dat.h"

#include <inttypes.h>
#include <stdlib.h>

/* Options, and the sections that they point to, have the same numbers. */
enum {
	OPTION_DONE = 0,
	OPTION_BUFFER = 3,
	OPTION_CPU_COUNT = 8,
	OPTION_TSC_TO_NS = 14,
	OPTION_HEADERS = 16,
	OPTION_FTRACE_EVENTS = 17,
	OPTION_EVENT_FORMATS = 18,
	OPTION_BUFFER_TEXT = 22,
	SECTION_IS_COMPRESSED = 1,
	KEYWORD_BYTES = 10,
	MOST_SECTIONS = 1024,
	MOST_LANES = 4 * FORMAT_MAX_CPUS,
};

static struct bytes from(const struct trace_dat *file, uint64_t offset)
{
	struct bytes bytes = bytes_of(file->whole, file->tracing.layout.big_endian);
	bytes_take(&bytes, offset);
	return bytes;
}

static struct error *check(const struct bytes *bytes, uint64_t offset, const char *what)
{
	return bytes->overrun
		       ? error_new(ERROR_BAD_TRACE, "byte %" PRIu64 ": %s is damaged or cut short",
				   offset, what)
		       : NULL;
}

static uint64_t offset_of(const struct trace_dat *file, const struct bytes *bytes)
{
	return (const char *)bytes->at - file->whole.data;
}

static void add_cpu(struct trace_dat *file, struct bytes *bytes, struct dat_cpu cpu)
{
	cpu.buffer = file->buffers;
	cpu.offset = bytes_number(bytes, 8);
	cpu.size = bytes_number(bytes, 8);
	bytes->overrun |= cpu.number >= FORMAT_MAX_CPUS || cpu.page_size < 64 ||
			  cpu.page_size > FORMAT_MAX_PAGE_SIZE || file->cpus.count == MOST_LANES;
	if (cpu.size && !bytes->overrun)
		VECTOR_PUSH(&file->cpus, cpu);
}

static void read_common_option(struct trace_dat *file, uint32_t id, struct bytes *option)
{
	if (id != OPTION_TSC_TO_NS)
		return;
	file->tick_multiplier = bytes_number(option, 4);
	file->tick_shift = bytes_number(option, 4) % 64;
}

/* After the table may come the list of clocks, with the one in use between brackets. */
static struct span clock_after_table(struct bytes bytes)
{
	struct span list = bytes_sized(&bytes, 8);
	const char *open = memchr(list.data, '[', list.length);
	const char *close = open ? memchr(open, ']', list.data + list.length - open) : NULL;
	return close ? (struct span){ open + 1, close - open - 1 } : span_of("");
}

/* Appends where each further buffer starts to instances, unless that is NULL. */
static struct error *read_v6_buffer(struct trace_dat *file, uint64_t offset, byte_vector *instances)
{
	struct bytes bytes = from(file, offset);
	struct span keyword = bytes_take(&bytes, KEYWORD_BYTES);
	if (SPAN_BEGINS(keyword, "options")) {
		for (uint32_t id; (id = bytes_number(&bytes, 2)) != OPTION_DONE;) {
			struct bytes option = bytes_of(bytes_sized(&bytes, 4), bytes.big_endian);
			if (id == OPTION_BUFFER && instances)
				fields_put_number(instances, bytes_number(&option, 8));
			else
				read_common_option(file, id, &option);
		}
		keyword = bytes_take(&bytes, KEYWORD_BYTES);
	}
	if (SPAN_BEGINS(keyword, "latency")) {
		file->latency_text = bytes_take(&bytes, bytes_left(&bytes));
		return NULL;
	}
	bytes.overrun |= !SPAN_BEGINS(keyword, "flyrecord");
	struct bytes beyond = bytes;
	bytes_take_array(&beyond, file->cpu_count, 16);
	struct dat_cpu cpu = { .page_size = file->tracing.layout.page_size,
			       .clock = clock_after_table(beyond) };
	for (; cpu.number < file->cpu_count && !bytes.overrun; cpu.number++)
		add_cpu(file, &bytes, cpu);
	file->buffers++;
	return check(&bytes, offset, "a table of CPUs");
}

static struct error *read_v6(struct trace_dat *file, struct bytes *bytes)
{
	uint64_t offset = offset_of(file, bytes);
	tracing_read_formats(&file->tracing, bytes);
	TRY(check(bytes, offset, "the list of event formats"));
	offset = offset_of(file, bytes);
	bytes_sized(bytes, 4); /* Kernel symbols. */
	bytes_sized(bytes, 4); /* printk formats. */
	bytes_sized(bytes, 8); /* Names by pid. */
	file->cpu_count = bytes_number(bytes, 4);
	bytes->overrun |= file->cpu_count > FORMAT_MAX_CPUS;
	TRY(check(bytes, offset, "the header"));
	SCOPED(vector_release) byte_vector instances = { 0 };
	VECTOR_RESERVE(&instances, 1);
	TRY(read_v6_buffer(file, offset_of(file, bytes), &instances));
	for (struct fields list = { instances.items, instances.items + instances.count, false };
	     fields_remain(&list) && file->buffers < MOST_SECTIONS;)
		TRY(read_v6_buffer(file, fields_number(&list), NULL));
	return NULL;
}

/* Reads a section's header, and returns whether what follows is compressed. */
static bool enter_section(struct bytes *bytes, uint32_t id, uint64_t *size_out)
{
	bool is_expected = bytes_number(bytes, 2) == id;
	bool is_compressed = bytes_number(bytes, 2) & SECTION_IS_COMPRESSED;
	bytes_number(bytes, 4);
	*size_out = bytes_number(bytes, 8);
	bytes->overrun |= !is_expected;
	return is_compressed;
}

static struct bytes open_section(struct trace_dat *file, uint64_t offset, uint32_t id)
{
	struct bytes bytes = from(file, offset);
	uint64_t size;
	byte_vector unpacked = { 0 };
	bool is_compressed = enter_section(&bytes, id, &size);
	bool is_whole = file->unpacked.count < MOST_SECTIONS &&
			(!is_compressed || dat_unpack(file, &bytes, &unpacked));
	VECTOR_PUSH(&file->unpacked, unpacked.items);
	struct bytes content =
		bytes_of(is_compressed ? (struct span){ (char *)unpacked.items, unpacked.count }
				       : bytes_take(&bytes, size),
			 bytes.big_endian);
	content.overrun = bytes.overrun || !is_whole;
	return content;
}

static void read_v7_buffer(struct trace_dat *file, struct bytes *option)
{
	struct bytes section = from(file, bytes_number(option, 8));
	uint64_t size;
	struct dat_cpu cpu = { .is_compressed = enter_section(&section, OPTION_BUFFER, &size) };
	bytes_string(option);
	cpu.clock = bytes_string(option);
	cpu.page_size = bytes_number(option, 4);
	for (uint64_t left = bytes_number(option, 4); left && !option->overrun; left--) {
		cpu.number = bytes_number(option, 4);
		add_cpu(file, option, cpu);
	}
	option->overrun |= section.overrun;
	file->buffers++;
}

static struct error *read_v7_option(struct trace_dat *file, uint32_t id, struct bytes *option)
{
	if (id == OPTION_BUFFER)
		read_v7_buffer(file, option);
	read_common_option(file, id, option);
	/* In version 6 the header has the count, and old files use this number for something else.
	 */
	if (id == OPTION_CPU_COUNT)
		file->cpu_count = bytes_number(option, 4) % (FORMAT_MAX_CPUS + 1);
	if (id == OPTION_BUFFER_TEXT)
		file->latency_text = span_of("?");
	if (id < OPTION_HEADERS || id > OPTION_EVENT_FORMATS)
		return NULL;
	uint64_t offset = bytes_number(option, 8);
	struct bytes section = open_section(file, offset, id);
	(id == OPTION_HEADERS         ? tracing_read_headers
	 : id == OPTION_FTRACE_EVENTS ? tracing_read_ftrace_formats
				      : tracing_read_event_formats)(&file->tracing, &section);
	return check(&section, offset, "the list of event formats");
}

static struct error *read_v7(struct trace_dat *file, struct bytes *bytes)
{
	AUTO(free) char *compression = span_copy(bytes_string(bytes));
	bytes_string(bytes);
	uint64_t next = bytes_number(bytes, 8);
	TRY(check(bytes, 0, "the header"));
	file->compression = strcmp(compression, "zstd") == 0   ? DAT_ZSTD
			    : strcmp(compression, "zlib") == 0 ? DAT_ZLIB
							       : DAT_PLAIN;
	if (!file->compression && *compression && strcmp(compression, "none") != 0)
		return error_hint(
			error_new(ERROR_BAD_TRACE, "it is compressed with '%.20s'", compression),
			"convert it: trace-cmd convert --compression none -i FILE -o plain.dat");
	while (next) {
		uint64_t offset = next;
		struct bytes options = open_section(file, offset, OPTION_DONE);
		for (bool more = true; more && !options.overrun;) {
			uint32_t id = bytes_number(&options, 2);
			struct bytes option =
				bytes_of(bytes_sized(&options, 4), options.big_endian);
			more = id != OPTION_DONE;
			next = more ? 0 : bytes_number(&option, 8);
			TRY(read_v7_option(file, id, &option));
			options.overrun |= option.overrun;
		}
		TRY(check(&options, offset, "a section of options"));
	}
	return NULL;
}

struct error *trace_dat_read(struct trace_dat *file, struct span whole)
{
	*file = (struct trace_dat){ .whole = whole };
	struct bytes bytes = bytes_of(whole, false);
	tracing_read_preamble(&file->tracing, &bytes);
	TRY(check(&bytes, 0, "the header"));
	struct span version = file->tracing.version;
	if (!span_equals(version, "6") && !span_equals(version, "7"))
		return error_hint(
			error_new(ERROR_BAD_TRACE, "it is trace.dat version %.*s, not 6 or 7",
				  (int)LESSER(version.length, 10), version.data),
			"convert it: trace-cmd convert --file-version 7 -i FILE -o new.dat");
	TRY(span_equals(version, "6") ? read_v6(file, &bytes) : read_v7(file, &bytes));
	if (!file->cpus.count && file->latency_text.length)
		return error_hint(
			error_new(ERROR_BAD_TRACE, "it holds the text of a latency tracer"),
			"convert it: trace-cmd report FILE | whywait report -");
	return NULL;
}

void trace_dat_release(struct trace_dat *file)
{
	tracing_data_release(&file->tracing);
	VECTOR_EACH(block, &file->unpacked)
		free(*block);
	free(file->unpacked.items);
	free(file->cpus.items);
}
