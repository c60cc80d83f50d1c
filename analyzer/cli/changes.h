/* Reads --what-if. */
#pragma once

#include "analyzer/predict/what_if.h"

/* Parses GROUP[:WHAT]=FACTOR into a change_vector. */
struct error *option_change(const char *text, void *field);
void changes_release(change_vector *changes);
/* Fails if a change names no group, or no resource or call. */
struct error *changes_check(const change_vector *changes, const struct graph *graph) MUST_CHECK;
