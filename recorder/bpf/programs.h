/* Loads and attaches as many of the BPF programs as the kernel will have. */
#pragma once

#include <bpf/libbpf.h>

#include "common/error.h"
#include "recorder/bpf/hooks.h"
#include "recorder/bpf/shared.h"

struct programs {
	struct bpf_object *object;
	VECTOR(struct bpf_link *) links;
	struct error *refusals[FEATURE_COUNT]; /* NULL for a feature that is attached. */
};

struct program_sizes {
	uint32_t cpus; /* One more than the highest number. */
	uint32_t stack_bytes;
};

/* It completes the settings. Release the programs even on failure. */
struct error *programs_attach(struct programs *programs, struct settings *settings,
			      struct program_sizes sizes) MUST_CHECK;
void programs_release(struct programs *programs);
const struct bpf_map *programs_map(const struct programs *programs, const char *name);
/* How often a program was not run, since it was running on that CPU already. */
uint64_t programs_misses(const struct programs *programs);
