/* The hosts that the command line names, and what each is to record. */
#pragma once

#include "common/fields.h"
#include "recorder/config.h"

struct planned_target {
	const char *option; /* "--pid", "--comm" or "--cgroup"; NULL for no target. */
	char *value;
};

struct planned_host {
	char *destination;            /* As typed, for ssh. No shell would read more into it. */
	char *name;                   /* Of its folder, and in messages. */
	bool is_local;                /* It is reached without ssh. */
	bool may_get_copy;            /* Of the static recorder. */
	struct planned_target target; /* What was given for this host alone. */
};

struct plan {
	VECTOR(struct planned_host) hosts;
	struct planned_target target; /* For the hosts without one of their own. */
};

/* Release the plan even on failure. */
struct error *plan_make(const struct config *config, struct plan *plan) MUST_CHECK;
void plan_release(struct plan *plan);
const struct planned_target *plan_target(const struct plan *plan, const struct planned_host *host);
/* Appends the arguments for a host's recorder, each as a string. */
void plan_put_arguments(const struct config *config, const struct planned_target *target,
			byte_vector *fields);
