/* Makes samples of the stacks that the BPF programs copy. */
#pragma once

#include <bpf/libbpf.h>

#include "recorder/bpf/shared.h"
#include "recorder/source.h"

struct copied_stacks {
	struct stack_feed feed;
	struct ring_buffer *ring;
	struct control *control;
	const struct kernel_names *names;
	sample_receiver *deliver; /* During a drain. */
	void *receiver;
};

/* Set control and names first. Release them even on failure. */
struct error *copied_stacks_open(struct copied_stacks *stacks, int map_fd) MUST_CHECK;
void copied_stacks_release(struct copied_stacks *stacks);
