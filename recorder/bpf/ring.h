/* Reads one CPU's ring. */
#pragma once

#include "recorder/bpf/shared.h"
#include "recorder/source.h"

/* What it is given must outlive the buffer. */
struct buffer *event_ring_open(struct ring_state *state, const struct slot *slots,
			       uint32_t ring_bits, const struct kernel_names *names);
