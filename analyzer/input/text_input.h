/* The kernel's own trace text, as in the tracefs files "trace" and "trace_pipe". */
#pragma once

#include "analyzer/input/input.h"

/* Takes over the stream. A stream that holds no trace fails when it is read. */
struct input *text_input_new(FILE *stream);
