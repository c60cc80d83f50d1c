/* How trace-cmd and perf both describe the kernel's events. */
#pragma once

#include "analyzer/formats/bytes.h"

#define TRACING_MAGIC "\x17\x08\x44tracing"

struct tracing_format {
	struct span system, text;
};

/* Every span is borrowed from what was read. */
struct tracing_data {
	struct span version;
	struct page_layout layout;
	VECTOR(struct tracing_format) formats;
};

/* These set overrun on any fault. The first reads up to the page size, and sets the byte order. */
void tracing_read_preamble(struct tracing_data *tracing, struct bytes *bytes);
void tracing_read_headers(struct tracing_data *tracing, struct bytes *bytes);
void tracing_read_ftrace_formats(struct tracing_data *tracing, struct bytes *bytes);
void tracing_read_event_formats(struct tracing_data *tracing, struct bytes *bytes);
/* The last three, as they follow each other in perf.data and in version 6 of trace.dat. */
void tracing_read_formats(struct tracing_data *tracing, struct bytes *bytes);
void tracing_data_release(struct tracing_data *tracing);
