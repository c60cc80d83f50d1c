/* Joins the volumes of a ring into one ordinary recording. */
#pragma once

#include "recorder/ring/history.h"

struct save_order {
	const char *path;
	uint64_t most_bytes; /* For all its files. */
	const char *reason;  /* What was slow, or NULL, */
	int64_t reason_ns;   /* and when that was seen. */
};

struct saved {
	int64_t from_ns, length_ns;
	struct buffer_counts events;
	uint64_t bytes;
};

/* There must be at least one volume. A failure leaves what was there as it was. */
struct error *save_volumes(const volume_vector *volumes, const struct save_order *order,
			   const struct config *config, const struct owner *owner,
			   const index_vector *cpus, struct saved *saved_out) MUST_CHECK;
