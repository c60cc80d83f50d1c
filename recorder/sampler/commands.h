/* The command lines of the target's processes: twenty steps of a build may all be named 'sh'. */
#pragma once

#include "recorder/sampler/output.h"

struct unread_command {
	int64_t time_ns;
	int32_t pid;
};

/* Zeroed, it is empty. */
struct commands {
	VECTOR(struct unread_command) unread;
};

/* The process has run its present program since time_ns. */
void commands_note(struct commands *commands, int32_t pid, int64_t time_ns);
/* Saves those whose exec is complete. One that lives only between two calls is missed. */
void commands_save(struct commands *commands, struct output *output, int64_t now_ns);
void commands_release(struct commands *commands);
