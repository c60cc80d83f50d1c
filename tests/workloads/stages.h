/* A thread that takes a token, spends time on it, and hands it on. */
#pragma once

#include "tests/workloads/kit.h"

struct stage {
	struct queue *in, *out; /* Either may be NULL. */
	long compute_us, sleep_us;
	const struct settings *counted; /* If set, each token is an operation. */
};

void spawn_stage(const char *name, struct stage stage);
void spawn_stages(const char *stem, int count, struct stage stage);
