/* Names for generated code, from the maps that runtimes write for profilers. */
#pragma once

#include "analyzer/formats/samples_file.h"

struct jit_function {
	uint64_t start, size;
	const char *name;
};

struct jit_map {
	int32_t pid;
	VECTOR(struct jit_function) functions;
};

/* Each map is read on first use. */
struct jit_maps {
	const struct recording *recording;
	const struct samples_file *file;
	struct names *names;
	VECTOR(struct jit_map) all;
	struct map by_pid;
};

/* NULL if there is no name for the address. */
const char *jit_name(struct jit_maps *maps, int32_t pid, uint64_t address);
/* Opens the process's map in /tmp, if it was last written during the recorded run; or -1. */
int jit_open_original(const struct jit_maps *maps, int32_t pid);
void jit_maps_release(struct jit_maps *maps);
