/*
 * BPF names a thread once, and a system call by its number. That is enough for the analysis, but in
 * a list each event should stand alone.
 */
#pragma once

#include "analyzer/formats/recording.h"
#include "analyzer/input/event.h"

/* Set the recording. The rest starts as zero. */
struct naming {
	const struct recording *recording;
	struct names names;
	struct map by_tid;
};

/* Give it every event, in order. The names that it adds last until it is released. */
void naming_fill(struct naming *naming, struct event *event);
void naming_release(struct naming *naming);
