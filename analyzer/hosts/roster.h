/* Which inputs a command was given, and what the host of each is called. */
#pragma once

#include "analyzer/input/input.h"
#include "common/format.h"

struct roster_entry {
	char *given; /* As the user would write it, for messages. */
	char *path;  /* For input_open, as often as needed. */
	char *name;  /* No two are alike, and none has a colon. */

	bool is_recording, is_bpf, has_sockets, has_target;
	uint32_t batch;         /* Alike for those that 'record --hosts' began together; or 0. */
	char *boot_id;          /* Or NULL. */
	int64_t from_ns, to_ns; /* On the clock of that boot. */
};

struct roster {
	VECTOR(struct roster_entry) hosts;
	VECTOR(struct input_source *) sources; /* What was unpacked lives as long as these. */
	/* Of hosts left out. messages_find repeats them; with a single host, nothing else does. */
	warning_vector warnings;
};

/* Whether the operands stand for more than one input. Anything unreadable is one input. */
bool roster_is_needed(char *const *operands, size_t count);
/* A folder or an archive that 'record --hosts' wrote stands for the recordings in it. */
struct error *roster_make(char *const *operands, size_t count, bool salvage, struct roster *roster)
	MUST_CHECK;
void roster_release(struct roster *roster);
