/* What a thread waits for inside the VM, told from the VM's functions on its stack. */
#pragma once

#include "recorder/runtimes/hotspot/search.h"

struct vm_function {
	uint64_t start, size;
	const char *label;
};

/* Zeroed, it is empty. So it stays if the library has no table of symbols. */
struct activities {
	VECTOR(struct vm_function) functions;
};

void activities_read(struct activities *activities, const struct image *image);
void activities_release(struct activities *activities);
/* FRAME_MONITOR, FRAME_COLLECTOR, FRAME_SAFEPOINT or NULL. */
const char *activities_label(const struct activities *activities, const struct sample *sample,
			     const struct native_frames *native);
