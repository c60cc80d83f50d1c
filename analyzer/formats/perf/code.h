/* Where in which file each address of a perf.data file lies. */
#pragma once

#include "analyzer/formats/perf/record.h"
#include "analyzer/formats/spaces.h"

#define PERF_KERNEL_NAME "[kernel.kallsyms]"

struct perf_code {
	const struct perf_file *file;
	/* Only its objects and changes are set. A change's sequence is its record's offset. */
	struct samples_file table;
	struct spaces spaces;
	struct names strings;
	const struct recorded_change *kernel; /* Its main mapping, or NULL. */
	const char *kernel_symbol;            /* The one at that mapping's start. */
};

void perf_code_load(struct perf_code *code, const struct perf_file *file);
void perf_code_release(struct perf_code *code);

/* The mapping that held the address in the process or in the kernel, or NULL. */
const struct recorded_change *perf_code_find(const struct perf_code *code, int32_t pid,
					     int64_t time_ns, uint64_t address);
/* For a mapping of no file, such as a JIT's, this is "[anon]". */
const char *perf_code_path(const struct perf_code *code, const struct recorded_change *mapping);

/* A call chain says with these where its kernel and user parts begin. */
static inline bool perf_is_chain_marker(uint64_t entry)
{
	return entry >= (uint64_t)PERF_CONTEXT_MAX;
}
