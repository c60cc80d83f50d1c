/*
 * Finds the other end of a connection by its addresses and ports. One that stands still has no
 * sequence numbers among the events.
 */
#pragma once

#include "analyzer/formats/samples_file.h"
#include "common/keys.h"

struct counterpart {
	const struct recorded_connection *end; /* Its latest record; NULL if there is none. */
	uint32_t host;
	bool is_translated; /* It fits only if a NAT lies between. */
};

/* Zeroed, it is empty. It borrows from the files. */
struct counterparts {
	VECTOR(struct listed_end) ends;
	struct keys keys;
	struct map by_client_port; /* The latest end of a chain. */
};

/* Leaves out what was recorded after the host's own stamp until_ns. */
void counterparts_add(struct counterparts *all, uint32_t host, const struct samples_file *file,
		      int64_t until_ns);
/* It gives none if several fit, as where hosts or containers have the same addresses. */
struct counterpart counterparts_find(const struct counterparts *all, uint32_t host,
				     const struct recorded_connection *own);
void counterparts_release(struct counterparts *all);
