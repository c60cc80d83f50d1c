/* Finds rings of marks: a new one is offered on a socket, an old one is among the mappings. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/map.h"
#include "common/options.h"

enum {
	FINDER_MOST_CALLERS = 64
};

struct finder {
	/* fd may be anything, and stays the finder's. */
	void (*found)(void *receiver, int fd, int32_t pid, bool is_new);
	void *receiver;
	/* The caller's own descriptor, the listener, then those who have yet to send. */
	struct pollfd watched[2 + FINDER_MOST_CALLERS];
	size_t watched_count;
	pid_vector unsearched; /* The last is next. */
};

/* False if every address is taken; it then finds only old rings. */
bool finder_open(struct finder *finder, int wake_fd);
void finder_close(struct finder *finder);
/* Lists the processes to search. The keys of target_pids go first. */
void finder_plan_search(struct finder *finder, const struct map *target_pids);
/* Searches a few of them. Returns whether any are left. */
bool finder_search(struct finder *finder);
/* Takes offers. Returns after one, after the timeout, or when wake_fd is readable. */
void finder_await(struct finder *finder, int timeout_ms);
