/* How much the recording may still grow. The draining threads share it, without a lock. */
#pragma once

#include <stdatomic.h>

#include "common/error.h"
#include "common/format.h"

struct budget {
	int folder_fd;
	int alarm_fd; /* Becomes readable when the recording must end. */
	uint64_t max_bytes;
	uint64_t keep_free_bytes; /* Filling the disk would harm the target. */
	uint64_t grace_bytes;
	_Atomic uint64_t used_bytes;
	_Atomic enum end_reason reason;
};

struct error *budget_init(struct budget *budget, int folder_fd, uint64_t max_bytes, size_t writers)
	MUST_CHECK;

/*
 * Asks to write bytes. The alarm sounds before the room is gone, and each
 * writer then gets a last share, counted in *grace_used: a recording is of
 * use only as far as every CPU's file reaches.
 */
bool budget_spend(struct budget *budget, uint64_t bytes, uint64_t *grace_used);
/* Whether the disk lacks the room for even a very short recording. */
bool budget_disk_is_full(const struct budget *budget);
/* A copy of a binary is a convenience, and must not be what brings a recording to its limit. */
bool budget_has_room_for_copy(const struct budget *budget, uint64_t bytes);
/* Sounds the alarm because of err. */
void budget_fail(struct budget *budget, const struct error *err);
