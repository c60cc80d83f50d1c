/* Gets past the native frames of a thread that has left Java code, without unwind tables. */
#pragma once

#include "recorder/runtimes/hotspot/walk.h"

enum {
	MOST_NATIVE_FRAMES = 64
};

struct native_frames {
	uint64_t returns[MOST_NATIVE_FRAMES]; /* Those that were found, innermost first. */
	size_t count;
	uint64_t end; /* The sp of the Java frame that called them. */
};

/*
 * Walks from the innermost Java frame. The anchor is where the VM says that it is, or has an sp of
 * 0 if that is not known.
 */
bool search_and_walk(struct walk *walk, struct frame anchor, struct native_frames *native);
