#include "analyzer/formats/cpu_file.h"

#include "analyzer/formats/expansion.h"
#include <inttypes.h>

static struct error *name_file(const struct cpu_file *file, struct error *err)
{
	return error_wrap(err, "file " FORMAT_CPU_FILE, file->cpu->number);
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

static struct error *unpack(struct cpu_file *file, struct fields *fields)
{
	int64_t complete_ns = fields_time(fields);
	uint64_t size = fields_number(fields);
	struct span packed = fields_bytes(fields);
	if (fields->overrun || size > 4 * (uint64_t)FORMAT_MAX_PAGE_SIZE ||
	    size % file->recording->layout.page_size)
		return error_new(ERROR_BAD_TRACE, "a section of pages is malformed");
	if (expands_too_much(packed.length, size, BLOCK_ALLOWANCE))
		return expansion_error();
	VECTOR_RESERVE(&file->pages, size);
	if (size && ZSTD_decompressDCtx(file->decompressor, file->pages.items, size, packed.data,
					packed.length) != size)
		return error_new(ERROR_BAD_TRACE, "a section of pages cannot be decompressed");
	file->pages.count = size;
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
		if (section.type == SECTION_PAGES && (err = unpack(file, &section.fields)))
			return cpu_file_locate(file, err);
	}
	return NULL;
}

struct error *cpu_file_next(struct cpu_file *file, struct raw_record *record_out)
{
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
}
