#include "analyzer/formats/cpu_file.h"

#include "analyzer/formats/expansion.h"
#include <inttypes.h>

static struct error *name_file(const struct cpu_file *file, struct error *err)
{
	return error_wrap(err, "file " FORMAT_CPU_FILE, file->cpu->number);
}

static bool is_packed(const struct cpu_file *file)
{
	return file->recording->backend == BACKEND_BPF;
}

static struct error *malformed(const struct cpu_file *file, const char *how)
{
	return error_new(ERROR_BAD_TRACE, "a section of %s %s",
			 is_packed(file) ? "events" : "pages", how);
}

struct error *cpu_file_locate(const struct cpu_file *file, struct error *err)
{
	return name_file(file, error_wrap(err, "byte %" PRIu64, file->section_offset));
}

struct error *cpu_file_open(struct cpu_file *file, const struct recording *recording,
			    const struct recorded_cpu *cpu, ZSTD_DCtx *decompressor)
{
	*file = (struct cpu_file){ .recording = recording,
				   .cpu = cpu,
				   .decompressor = decompressor };
	AUTO(free) char *name = text_format(FORMAT_CPU_FILE, cpu->number);
	struct error *err = section_reader_open(&file->reader, recording->folder_fd, name);
	return err ? name_file(file, err) : NULL;
}

/* Takes two fields: the size, which must be in whole units, and the compressed data. */
static struct error *expand(struct cpu_file *file, struct fields *fields, size_t unit,
			    byte_vector *data)
{
	uint64_t size = fields_number(fields);
	struct span packed = fields_bytes(fields);
	if (fields->overrun || size > 4 * (uint64_t)FORMAT_MAX_PAGE_SIZE || size % unit)
		return malformed(file, "is malformed");
	if (expands_too_much(packed.length, size, BLOCK_ALLOWANCE))
		return expansion_error();
	data->count = 0;
	VECTOR_RESERVE(data, size);
	if (size && ZSTD_decompressDCtx(file->decompressor, data->items, size, packed.data,
					packed.length) != size)
		return malformed(file, "cannot be decompressed");
	data->count = size;
	return NULL;
}

static struct error *unpack_events(struct cpu_file *file, struct fields *fields)
{
	int64_t from_ns = fields_time(fields);
	TRY(expand(file, fields, 1, &file->times));
	TRY(expand(file, fields, sizeof(struct packed_event), &file->pages));
	const uint8_t *times = file->times.items, *events = file->pages.items;
	file->events = (struct packed_events){ { times, times + file->times.count, false },
					       events,
					       events + file->pages.count,
					       from_ns };
	return NULL;
}

static struct error *unpack(struct cpu_file *file, struct section *section)
{
	if (section->type != SECTION_PAGES && section->type != SECTION_EVENTS)
		return NULL;
	if (is_packed(file) != (section->type == SECTION_EVENTS))
		return error_new(ERROR_BAD_TRACE, "its events are not those of the backend in '%s'",
				 FORMAT_META_FILE);
	int64_t complete_ns = fields_time(&section->fields);
	TRY(is_packed(file) ? unpack_events(file, &section->fields)
			    : expand(file, &section->fields, file->recording->layout.page_size,
				     &file->pages));
	file->complete_ns = complete_ns;
	return NULL;
}

/* A killed recorder leaves a torn file, which is no fault; a finished one said how long it is. */
static struct error *check_length(const struct cpu_file *file)
{
	if (!file->recording->complete || file->reader.offset >= file->cpu->file_size)
		return NULL;
	return error_new(ERROR_BAD_TRACE,
			 "byte %" PRIu64 ": it is cut short; the recorder wrote %" PRIu64 " bytes",
			 file->reader.offset, file->cpu->file_size);
}

struct error *cpu_file_load_pages(struct cpu_file *file)
{
	file->pages.count = file->next_page = 0;
	while (!file->pages.count) {
		file->section_offset = file->reader.offset;
		struct section section;
		struct error *err = section_read(&file->reader, &section);
		if (!err && !section.type)
			err = check_length(file);
		if (err || !section.type)
			return err ? name_file(file, err) : NULL;
		if ((err = unpack(file, &section)))
			return cpu_file_locate(file, err);
	}
	return NULL;
}

static struct error *next_packed(struct cpu_file *file, struct raw_record *record_out)
{
	for (;;) {
		if (!packed_events_next(&file->events, record_out))
			return cpu_file_locate(file, malformed(file, "is malformed"));
		if (record_out->data)
			break;
		TRY(cpu_file_load_pages(file));
		if (!file->pages.count)
			return NULL;
	}
	if (*record_out->data == PACKED_LOSS)
		file->losses = (struct page_losses){ true, packed_event_of(record_out).wide };
	return NULL;
}

struct error *cpu_file_next(struct cpu_file *file, struct raw_record *record_out)
{
	if (is_packed(file))
		return next_packed(file, record_out);
	for (;;) {
		struct error *err = page_next(&file->page, record_out);
		if (err || record_out->data)
			return err ? cpu_file_locate(file, err) : NULL;
		if (file->next_page == file->pages.count)
			TRY(cpu_file_load_pages(file));
		if (!file->pages.count) {
			file->page = (struct page){ 0 };
			return NULL;
		}
		const struct page_layout *layout = &file->recording->layout;
		if ((err = page_open(&file->page, file->pages.items + file->next_page, layout)))
			return cpu_file_locate(file, err);
		file->next_page += layout->page_size;
		page_add_losses(&file->page, &file->losses);
	}
}

void cpu_file_close(struct cpu_file *file)
{
	section_reader_close(&file->reader);
	free(TAKE(file->pages.items));
	free(TAKE(file->times.items));
}
