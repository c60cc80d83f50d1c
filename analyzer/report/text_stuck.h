#pragma once

#include "analyzer/findings/result.h"

/* Who waits for what, since when and where; like threads share a line. */
void write_stuck(const struct graph *graph, const struct stop *stop, size_t most, FILE *out);
