/* Names the functions that CPU samples fell in. */
#pragma once

#include "analyzer/diagnose/result.h"

/* ticks counts the samples of each stack. Sets the limit's hot functions and its location. */
void hot_describe(const struct graph *graph, const struct tally *ticks, struct limit *limit);
