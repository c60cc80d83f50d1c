/* Reads the lines of a stack in a trace's text. */
#pragma once

#include "analyzer/formats/trace_line.h"

/* start is past the line's indent. False if it is no frame. */
bool frame_line_parse(const char *start, struct line_frame *frame_out);
