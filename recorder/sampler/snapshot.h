/* The stack of a blocked thread, from /proc. Of its registers only pc and sp can be known. */
#pragma once

#include "recorder/sampler/output.h"

struct snapshot {
	struct sample sample;
	char *kernel_text; /* The sample's functions point into it. */
	char stack[USER_STACK_BYTES];
};

/*
 * False if the thread is not blocked. The caller must make sure that it did not run meanwhile,
 * and release the snapshot either way.
 */
bool snapshot_take(struct snapshot *snapshot, int32_t pid, int32_t tid);
void snapshot_release(struct snapshot *snapshot);
