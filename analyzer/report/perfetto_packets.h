/* Writes a Perfetto trace, one packet at a time. Events need to be in order only within a track. */
#pragma once

#include "common/names.h"

struct packets {
	FILE *out;
	struct names names;
	byte_vector buffer;
};

void packets_start(struct packets *packets, FILE *out);
void packets_release(struct packets *packets);

/* A track is any number but 0 that the caller chooses. */
void packets_track(struct packets *packets, uint64_t track, const char *name);
void packets_process(struct packets *packets, uint64_t track, int32_t pid, const char *name);
void packets_thread(struct packets *packets, uint64_t track, int32_t pid, int32_t tid,
		    const char *name);

/* The number by which events refer to this text. */
uint32_t packets_name(struct packets *packets, const char *format, ...) PRINTF(2);
/* An arrow is a number too, or 0 for none. It starts at an instant, and ends where a slice begins.
 */
void packets_instant(struct packets *packets, uint64_t track, int64_t time_ns, uint32_t name,
		     uint64_t arrow);
void packets_slice(struct packets *packets, uint64_t track, int64_t start_ns, int64_t end_ns,
		   uint32_t name, uint64_t arrow);
