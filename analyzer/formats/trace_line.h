/* Splits one line of a trace's text into its columns: the kernel's, trace-cmd's or perf script's.
 */
#pragma once

#include <stdint.h>

#include "common/text.h"

enum trace_line_kind {
	LINE_UNREADABLE,
	LINE_NOTHING, /* Blank, a comment, or a heading. */
	LINE_EVENT,
	LINE_LOSS,
	LINE_BUFFER_START, /* The kernel's note above a CPU's first event, once buffers have
			      wrapped. */
	LINE_FRAME,
};

/* A shorter column is not the kernel's flags: perf has one for the CPU's mode. */
enum {
	LEAST_FLAGS = 4
};

/* One frame of the stack below an event. */
struct line_frame {
	uint64_t address;
	struct span function; /* Empty if it has no name. */
	struct span object;
	bool in_kernel;
};

/* Every span points into the line. */
struct trace_line {
	enum trace_line_kind kind;
	struct span task;
	int32_t tid; /* -1 for one that is all but gone. */
	int32_t pid; /* -1 without such a column. */
	uint32_t cpu;
	struct span flags; /* Empty without that column. */
	int64_t time_ns;
	struct span event;
	const char *body;
	bool is_perfs;
	uint64_t lost; /* For LINE_LOSS; 0 if the count is unknown. */
	struct line_frame frame;
};

/* text has no line ending. */
void trace_line_parse(const char *text, struct trace_line *line);
