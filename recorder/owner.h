/* Whose recording this is: under sudo the invoking user's, otherwise ours. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct owner {
	uid_t uid;
	gid_t gid;
	bool is_other;      /* Not the user that the recorder runs as. */
	bool lacks_account; /* So its home and its other groups are unknown. */
	VECTOR(gid_t) groups;
};

/* Also gives the environment that user's HOME, USER and LOGNAME, for the command. */
struct error *owner_find(struct owner *owner) MUST_CHECK;
void owner_release(struct owner *owner);
/* Gives up root for good. Safe between fork and exec; sets errno on failure. */
bool owner_become(const struct owner *owner);
