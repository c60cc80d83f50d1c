/* Which threads the user is asking about. */
#pragma once

#include "analyzer/waits/sample_index.h"
#include "common/options.h"

struct scope {
	struct host_pids pids;
	word_vector comms, focus, exclude; /* Globs. */
	bool all;
};

enum {
	ROLE_TARGET = 1,
	ROLE_FOCUS = 2,
	ROLE_EXCLUDED = 4,
	ROLE_AWAITED = 8, /* It is a target only because one on another host waits for it. */
};

struct selection {
	uint8_t *roles;     /* For each thread. */
	bool is_everything; /* Nobody in particular was named. */
	bool has_focus;
};

/* Fails if something that was named matches no thread. Release the selection even then. */
struct error *selection_make(const struct timeline *timeline, const struct scope *scope,
			     struct selection *selection) MUST_CHECK;
/* Adds the processes on other hosts that keep a target waiting by not reading, with their children.
 */
void selection_add_far_ends(const struct sample_index *index, struct selection *selection);
void selection_release(struct selection *selection);
