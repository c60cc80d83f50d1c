/* Joins a history into one ordinary recording. */
#pragma once

#include "recorder/ring/history.h"

struct saved {
	int64_t length_ns;
	struct buffer_counts events;
	uint64_t bytes;
};

/* The history must not be empty. A failure leaves an incomplete recording, with what fitted. */
struct error *save_history(const struct history *history, const struct config *config,
			   const struct owner *owner, const index_vector *cpus,
			   struct saved *saved_out) MUST_CHECK;
