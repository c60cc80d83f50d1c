/* One process's ring of marks (whywait.h). The process can write anything there, at any time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/map.h"
#include "common/memory.h"
#include "recorder/marks/log.h"

struct mark_ring {
	struct whywait_ring *shared;
	ino_t inode;
	int32_t pid;
	bool in_namespace;
	struct map host_tids;     /* By the tids of its own PID namespace. */
	uint64_t taken;           /* The number of the last mark looked at. */
	VECTOR(uint64_t) waiting; /* Numbers of marks that were still being written. */
};

/* False unless fd is a ring of that process, with its size sealed. The caller keeps fd. */
bool mark_ring_open(struct mark_ring *ring, int fd, int32_t pid);
void mark_ring_close(struct mark_ring *ring);
/* Passes over the marks made so far. */
void mark_ring_skip(struct mark_ring *ring);
/* Asks for marks for another second, and saves those made since the last call. */
void mark_ring_drain(struct mark_ring *ring, struct mark_log *log);
