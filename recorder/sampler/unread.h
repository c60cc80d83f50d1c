/* Notices connections to the target that wait to be accepted or read, while none is taken. */
#pragma once

#include "recorder/sampler/blockers.h"
#include "recorder/sampler/output.h"

struct unread_at {
	uint32_t listener, port; /* The first is an inode. */
	uint32_t connections;
	int64_t since_ns;
	int32_t pid; /* 0 until it is sought, and -1 for a stranger. */
};

/* Zeroed, it is ready. */
struct unread_watch {
	struct map by_listener;
	VECTOR(struct unread_at) all;
	struct map listener_by_id; /* For each connection that was unread. */
	int64_t looked_ns;
	uint32_t cpu_samples; /* Of the target, since then. */
};

/* Looks, if it is time to, and saves what has not moved since the look before. */
void unread_look(struct unread_watch *unread, struct blockers *blockers,
		 const struct map *target_pids, struct output *output);
/* Leaves it ready. */
void unread_release(struct unread_watch *unread);
