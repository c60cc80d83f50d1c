/* Which file a sampled system call works on. */
#pragma once

#include "recorder/sampler/output.h"

struct descriptor {
	char *path; /* NULL for a socket, a pipe and the like. */
	int64_t since_ns, checked_ns;
	uint32_t changes;
};

/* Zeroed, it is empty. */
struct descriptors {
	struct map indexes; /* By pid and descriptor. */
	VECTOR(struct descriptor) all;
};

/* NULL unless the call is on a file and we can be sure which. Borrowed until the next call. */
const char *descriptors_file(struct descriptors *descriptors, const struct sample *sample);
/* Leaves it empty and usable. */
void descriptors_release(struct descriptors *descriptors);
