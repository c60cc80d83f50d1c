/* The lines of a trace's text, taken out of a systrace page if they are in one. */
#pragma once

#include "analyzer/formats/stream.h"

enum {
	LONGEST_LINE = 64 << 10
};

enum page_place {
	NO_PAGE,
	PAGE_OUTSIDE,
	PAGE_DATA_START,
	PAGE_TRACE,
};

struct text_lines {
	struct stream *stream;
	uint64_t number; /* Of the latest line. */
	enum page_place place;
	char ending;
	bool is_cut;      /* The latest line had no ending. */
	bool is_overlong; /* Only its start is given. */
	size_t length;    /* Of the latest line, which may hold a NUL. */
	char line[LONGEST_LINE + 1];
};

void text_lines_start(struct text_lines *lines, struct stream *stream);
/* Without its ending or trailing blanks; NULL at the end. Borrowed until the next call. */
const char *text_lines_next(struct text_lines *lines);
