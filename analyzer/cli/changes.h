/* Reads --what-if and its like. */
#pragma once

#include "analyzer/predict/what_if.h"

/* Parses GROUP[:WHAT]=FACTOR into a change_vector. */
struct error *option_change(const char *text, void *field);
void changes_release(change_vector *changes);
/* Settles where each change's group ends. Fails if it names no group, or no resource or call. */
struct error *changes_resolve(const change_vector *changes, const struct graph *graph) MUST_CHECK;

/* These two parse GROUP=N, and GROUP, into a struct staffing. */
struct error *option_workers(const char *text, void *field);
struct error *option_unlocked(const char *text, void *field);
struct error *staffing_check(const struct staffing *staffing, const change_vector *changes,
			     const struct graph *graph) MUST_CHECK;
