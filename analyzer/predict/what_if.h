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

/* Parses GROUP[:WHAT]=FACTOR into a change_vector. */
struct error *option_change(const char *text, void *field);
void changes_release(change_vector *changes);
/* Fails if a change names no group, or no resource or call. */
struct error *changes_check(const change_vector *changes, const struct graph *graph) MUST_CHECK;
/* The fraction of the item's time that the changes cut. */
double changes_cut(const change_vector *changes, const struct graph *graph,
		   const struct item *item);
