/* Puts a finding into words. */
#pragma once

#include "analyzer/diagnose/verdict.h"

/* Sets the summary, the notes, the advice and each limit's words. */
void wording_describe(const struct flows *flows, const struct judgement *judgement,
		      struct finding *finding);
/* "a", "a and b", "a, b and 3 more": names at most most vertices. The caller frees it. */
char *wording_list(const struct graph *graph, const index_vector *vertices, size_t most);
