/* Tells whether a thread is the target's, even one that has exited since it was slow. */
#pragma once

#include "recorder/target.h"

struct members {
	const struct target *target;
	struct map founders; /* The command, or the threads that -p named at the start. */
	struct acquaintance *table;
};

/* The target must outlive it. */
void members_init(struct members *members, const struct target *target);
void members_release(struct members *members);
void members_note_command(struct members *members, int32_t pid);
void members_note_birth(struct members *members, int32_t tid, int32_t creator);
bool members_include(struct members *members, int32_t tid, int64_t now_ns);
