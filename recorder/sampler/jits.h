/* The /tmp/perf-PID.map files in which JIT compilers name their code. */
#pragma once

#include <time.h>

#include "recorder/sampler/output.h"

/* What it takes to find the file, even after the process has exited. */
struct jit {
	int32_t pid, inner_pid; /* The second is its pid in its own namespace. */
	uid_t user;
	time_t started;
	int tmp_fd;
};

/* Zeroed, it is empty. */
struct jits {
	struct map anonymous; /* Living processes with anonymous code: 1 once sampled, else 0. */
	VECTOR(struct jit) sampled;
};

void jits_note_anonymous_code(struct jits *jits, int32_t pid);
void jits_note_sample(struct jits *jits, int32_t pid);
void jits_note_exit(struct jits *jits, int32_t pid);
/* Returns how many files there was no room for. */
size_t jits_copy(const struct jits *jits, struct output *output);
void jits_release(struct jits *jits);
