/* Reads an input on a thread of its own, so that decoding and using its events overlap. */
#pragma once

#include "analyzer/input/input.h"

struct read_ahead;

/* Until it is stopped, only the input's recording and origin may be looked at. */
struct read_ahead *read_ahead_start(struct input *input);
void read_ahead_stop(struct read_ahead *ahead);
DEFINE_AUTO(struct read_ahead, read_ahead_stop)

/* The events are borrowed until the next call. There are none at the end. */
struct error *read_ahead_next(struct read_ahead *ahead, const struct event **events_out,
			      size_t *count_out) MUST_CHECK;
