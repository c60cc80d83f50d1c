/* The user's own question: what if these items took so much of their time? */
#pragma once

#include "analyzer/path/costs.h"

struct change {
	const char *text; /* As it was given. */
	char *group;      /* A glob. */
	char *what;       /* A resource or a call; NULL for all of the group's own time. */
	double factor;    /* From 0 to 1. */
};

typedef VECTOR(struct change) change_vector;

/* What if a group had this many workers, or did not take turns? */
struct staffing {
	char *group;    /* A glob; NULL if that is not asked. */
	double workers; /* Infinite for the second question. */
};

bool glob_names_group(const struct graph *graph, const char *glob, const struct vertex *vertex);
/* The fraction of the item's time that the changes cut. */
double changes_cut(const change_vector *changes, const struct graph *graph,
		   const struct item *item);
