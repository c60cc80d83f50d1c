/* The processes that the user is asking about. */
#pragma once

#include "common/format.h"
#include "common/map.h"
#include "recorder/config.h"
#include "recorder/tasks.h"

struct target {
	enum target_kind kind;
	char *text;          /* The command line, the pids, the glob or the cgroup's folder. */
	task_vector leaders; /* For TARGET_PIDS. */
	struct map known_pids;
};

/* Fails if the target matches nothing. Release the target even then. */
struct error *target_find(const struct config *config, struct target *target) MUST_CHECK;
void target_release(struct target *target);
/* Appends the processes that joined the target since the last call: a cgroup keeps gaining them. */
void target_new_pids(struct target *target, pid_vector *pids);
/* The known pids, and those of the processes that have the target's name now. The caller owns it.
 */
struct map target_present_pids(const struct target *target);
/* Whether every process named with -p has exited. */
bool target_has_exited(const struct target *target);
