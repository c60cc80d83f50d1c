#include "analyzer/formats/tracing_data.h"

#include <stdlib.h>

void tracing_read_preamble(struct tracing_data *tracing, struct bytes *bytes)
{
	bool has_magic = SPAN_BEGINS(bytes_take(bytes, strlen(TRACING_MAGIC)), TRACING_MAGIC);
	tracing->version = bytes_string(bytes);
	struct page_layout *layout = &tracing->layout;
	layout->big_endian = bytes->big_endian = bytes_number(bytes, 1);
	layout->long_size = bytes_number(bytes, 1) == 4 ? 4 : 8;
	layout->page_size = bytes_number(bytes, 4);
	bytes->overrun |= !has_magic;
}

void tracing_read_headers(struct tracing_data *tracing, struct bytes *bytes)
{
	bool is_named = span_equals(bytes_string(bytes), "header_page");
	AUTO(free) char *page = span_copy(bytes_sized(bytes, 8));
	/* The size of a long in the preamble is the tool's, and the kernel's may differ. */
	const char *commit = strstr(page, "commit;"),
		   *size = commit ? strstr(commit, "size:") : NULL;
	if (size)
		tracing->layout.long_size = strtoul(size + strlen("size:"), NULL, 10) == 4 ? 4 : 8;
	is_named &= span_equals(bytes_string(bytes), "header_event");
	bytes_sized(bytes, 8);
	bytes->overrun |= !is_named;
}

static void read_system(struct tracing_data *tracing, struct bytes *bytes, struct span system)
{
	for (uint64_t left = bytes_number(bytes, 4); left && !bytes->overrun; left--)
		VECTOR_PUSH(&tracing->formats,
			    (struct tracing_format){ system, bytes_sized(bytes, 8) });
}

void tracing_read_ftrace_formats(struct tracing_data *tracing, struct bytes *bytes)
{
	read_system(tracing, bytes, span_of("ftrace"));
}

void tracing_read_event_formats(struct tracing_data *tracing, struct bytes *bytes)
{
	for (uint64_t left = bytes_number(bytes, 4); left && !bytes->overrun; left--)
		read_system(tracing, bytes, bytes_string(bytes));
}

void tracing_read_formats(struct tracing_data *tracing, struct bytes *bytes)
{
	tracing_read_headers(tracing, bytes);
	tracing_read_ftrace_formats(tracing, bytes);
	tracing_read_event_formats(tracing, bytes);
}

void tracing_data_release(struct tracing_data *tracing)
{
	free(tracing->formats.items);
}
