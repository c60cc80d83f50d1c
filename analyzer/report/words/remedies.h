/* What the remedies share. Private to this folder. */
#pragma once

#include "analyzer/report/words/fixes.h"

/* What every remedy may speak of. */
struct scene {
	const struct graph *graph;
	const struct fix *fix;
	const char *group, *call;
	const char *cgroup, *limit; /* The second may be NULL. */
	const char *port;           /* " on port 80", or empty. */
	const char *other;
};

struct remedy {
	char *trouble, *change;
};

/* For a program's own habits, where the rest are for settings. */
struct remedy remedy_for_fork(const struct scene *scene);
struct remedy remedy_for_start(const struct scene *scene);
struct remedy remedy_for_restart(const struct scene *scene);
struct remedy remedy_for_connecting(const struct scene *scene);
struct remedy remedy_for_round_trips(const struct scene *scene);
struct remedy remedy_for_handoffs(const struct scene *scene);
struct remedy remedy_for_rereading(const struct scene *scene);
