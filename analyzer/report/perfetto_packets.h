/* Writes a Perfetto trace, one packet at a time. Events need to be in order only within a track. */
#pragma once

#include "common/names.h"

struct packets {
	FILE *out;
	struct names event_names, detail_names, detail_values;
	uint32_t tracks;
	byte_vector buffer;
};

/* What the viewer shows of a slice once it is selected. Zeroed, it is nothing. */
struct detail {
	uint32_t name, value;
};

struct slice {
	int64_t start_ns, end_ns;
	uint32_t name;
	struct detail detail;
	uint64_t arrow; /* The one that ends where this begins, or 0. */
};

void packets_start(struct packets *packets, FILE *out);
void packets_release(struct packets *packets);

/* These two return a new track, which is never 0. The viewer joins siblings of one name. */
uint32_t packets_track(struct packets *packets, uint32_t parent_or_0, const char *name);
uint32_t packets_thread(struct packets *packets, int32_t pid, int32_t tid, const char *name);
void packets_process(struct packets *packets, int32_t pid, const char *name);

/* The numbers by which events refer to these texts. */
uint32_t packets_name(struct packets *packets, const char *format, ...) PRINTF(2);
struct detail packets_detail(struct packets *packets, const char *name, const char *value);

/* An arrow is a number that the caller chooses, or 0 for none. It starts at an instant. */
void packets_instant(struct packets *packets, uint32_t track, int64_t time_ns, uint32_t name,
		     uint64_t arrow);
void packets_slice(struct packets *packets, uint32_t track, struct slice slice);
