/* A trace as text: the kernel's, trace-cmd's, perf script's, or atrace's. */
#pragma once

#include "analyzer/formats/stream.h"
#include "analyzer/input/input.h"

/* Takes over the stream. A stream that holds no trace fails when it is read. */
struct input *text_input_new(struct stream *stream, bool salvage);
