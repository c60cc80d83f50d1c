/* A hang in words. The caller frees each text. */
#pragma once

#include "analyzer/report/words/words.h"

char *stuck_summary(const struct graph *graph, const struct finding *finding);
char *stuck_advice(const struct result *result, const struct stop *stop);
/* "debit (tid 41)", "3 goroutines of shop"; or for several like threads, "8 threads of worker". */
char *stuck_name(const struct graph *graph, const struct stuck *stuck, size_t alike);
/* "for the lock ledger, held by credit (tid 42)", "in read (reading a socket)". */
char *stuck_wait(const struct graph *graph, const struct stop *stop, const struct stuck *stuck);
/* Name, time and wait as one sentence. */
char *stuck_sentence(const struct graph *graph, const struct stop *stop, const struct stuck *stuck,
		     size_t alike);
/* Not to be freed; NULL for none. */
/* Whoever it waits for, or NULL. */
static inline const struct stuck *stuck_next(const struct stop *stop, const struct stuck *stuck)
{
	return stuck->next == NO_INDEX ? NULL : &stop->stuck.items[stuck->next];
}

const char *snag_name(enum snag snag);
