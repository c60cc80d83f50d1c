/* Says where in the code some time is spent. */
#pragma once

#include "analyzer/diagnose/result.h"

/* site may be NULL, and stack NO_INDEX. finding_release frees what it holds. */
struct location location_of(const struct graph *graph, const struct site *site, uint32_t stack);
