/* Puts a finding into words. */
#pragma once

#include "analyzer/diagnose/verdict.h"

/* Shares of the path: worth a mention, and enough to be called the limit. */
#define NOTABLE_SHARE 0.10
#define STANDS_OUT_SHARE 0.20

/* Sets the summary, the notes, the advice and each limit's words. */
void wording_describe(const struct flows *flows, const struct judgement *judgement,
		      struct finding *finding);
/* "a", "a and b", "a, b and 3 more": names at most most vertices. The caller frees it. */
char *wording_list(const struct graph *graph, const index_vector *vertices, size_t most);
/* "waiting for disk vda in fsync". The caller frees it. */
char *wording_of_limit(const struct graph *graph, const struct limit *limit);
/* The disk or interface that the limit waits for, or NULL. */
const struct source *wording_device_of(const struct graph *graph, const struct limit *limit);
