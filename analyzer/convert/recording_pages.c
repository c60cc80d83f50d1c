#include "analyzer/convert/recording_scrub.h"
#include "analyzer/formats/cpu_file.h"

typedef void treat_event(struct raw_scrubber *raw, uint8_t *record, size_t size);

/* Besides its events, a page holds discarded ones, and whatever lay in it before. Those are wiped.
 */
static struct error *treat_page(struct raw_scrubber *raw, treat_event *treat, uint8_t *data,
				const struct page_layout *layout)
{
	struct page page;
	TRY(page_open(&page, data, layout));
	for (;;) {
		struct raw_record entry;
		bool is_event = false;
		TRY(page_next_entry(&page, &entry, &is_event));
		if (!entry.data)
			break;
		if (is_event)
			treat(raw, data + (entry.data - data), entry.size);
		else
			memset(data + (entry.data - data), 0, entry.size);
	}
	size_t used = page.end - data,
	       kept = LESSER((size_t)(page.at - data) + sizeof(uint32_t), used);
	memset(data + kept, 0, layout->page_size - kept);
	if (page.lost)
		store_number(data + used, layout->long_size, layout->big_endian, page.lost);
	return NULL;
}

/* Loads the file's next pages, of which there are none at its end. */
static struct error *treat_next_pages(struct raw_scrubber *raw, treat_event *treat,
				      struct cpu_file *file, const struct page_layout *layout)
{
	TRY(cpu_file_load_pages(file));
	for (size_t at = 0; at < file->pages.count; at += layout->page_size) {
		struct error *err = treat_page(raw, treat, file->pages.items + at, layout);
		if (err)
			return cpu_file_locate(file, err);
	}
	return NULL;
}

static struct error *scrub_cpu(struct recording_scrubber *scrubber, struct raw_scrubber *raw,
			       struct cpu_file *file)
{
	for (bool more = true; more;) {
		TRY(treat_next_pages(raw, raw_scrub, file, &scrubber->recording->layout));
		more = file->pages.count;
		fields_put_number(&scrubber->fields, file->complete_ns);
		TRY(scrubber_write_packed(scrubber, SECTION_PAGES, &file->pages));
	}
	return NULL;
}

/* A thread's birth may be in another CPU's file than its name, so all are read beforehand. */
static struct error *note_tasks(struct recording_scrubber *scrubber, struct raw_scrubber *raw)
{
	const struct recording *recording = scrubber->recording;
	VECTOR_EACH(cpu, &recording->cpus) {
		SCOPED(cpu_file_close) struct cpu_file file;
		TRY(cpu_file_open(&file, recording, cpu, scrubber->decompressor));
		do
			TRY(treat_next_pages(raw, raw_note_task, &file, &recording->layout));
		while (file.pages.count);
	}
	return NULL;
}

struct error *scrub_pages(struct recording_scrubber *scrubber)
{
	const struct recording *recording = scrubber->recording;
	AUTO(raw_scrubber_free)
	struct raw_scrubber *raw = raw_scrubber_new(&scrubber->aliases, &recording->layout);
	VECTOR_EACH(format, &recording->formats)
		raw_scrubber_add_format(raw, span_of(format->text));
	TRY(note_tasks(scrubber, raw));
	VECTOR_EACH(cpu, &recording->cpus) {
		SCOPED(cpu_file_close) struct cpu_file file;
		TRY(cpu_file_open(&file, recording, cpu, scrubber->decompressor));
		AUTO(free) char *name = text_format(FORMAT_CPU_FILE, cpu->number);
		TRY(scrubber_begin_file(scrubber, name));
		TRY(scrub_cpu(scrubber, raw, &file));
		scrubber->file_sizes[cpu - recording->cpus.items] = scrubber->file.size;
	}
	return NULL;
}
