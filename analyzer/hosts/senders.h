/* A send is logged on its return. What its thread did before that tells when the data left. */
#pragma once

#include "analyzer/hosts/ends.h"

/* Zeroed but for the metadata, it knows nothing. */
struct senders {
	const struct recording *metadata;
	struct map by_tid;
	VECTOR(struct sender) threads;
	int64_t blind_until_ns; /* Events before this may be missing. */
};

void senders_note_switch(struct senders *senders, const struct event *event);
void senders_note_packet(struct senders *senders, const struct event *event);
/* The current thread is between two sends. */
void senders_note_return(struct senders *senders, const struct event *event);
/* Sets earliest_ns and lead_ns. Call it before senders_note_return. */
void senders_time(const struct senders *senders, struct send *send);
void senders_release(struct senders *senders);
