/* Splits one line of the kernel's trace text into its columns. */
#pragma once

#include "common/text.h"

enum trace_line_kind {
	LINE_UNREADABLE,
	LINE_NOTHING, /* Blank, a comment, or a stack frame. */
	LINE_EVENT,
	LINE_LOSS,
};

/* Every span points into the line. */
struct trace_line {
	enum trace_line_kind kind;
	struct span task;
	int32_t tid;
	int32_t pid; /* -1 without a tgid column. */
	uint32_t cpu;
	struct span flags; /* Empty without that column. */
	int64_t time_ns;
	struct span event;
	const char *body;
	uint64_t lost; /* For LINE_LOSS; 0 if the count is unknown. */
};

/* text has no line ending. */
void trace_line_parse(const char *text, struct trace_line *line);
