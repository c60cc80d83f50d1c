/* Follows threads that have stopped to whoever they wait for. Private to this folder. */
#pragma once

#include "analyzer/findings/standstill.h"

struct stuck_search {
	struct standstills standstills;
	stuck_vector all; /* Those that were looked at, stuck or not. */
	struct map by_thread;
	struct map works,
		pools; /* Answers so far: by thread and part of the window, and by group. */
	index_vector *threads_of, *children_of; /* For each process. */
};

struct stuck_search stuck_search_start(const struct graph *graph);
void stuck_search_release(struct stuck_search *search);
/* Returns its place among all, where it is put once. */
uint32_t stuck_search_add(struct stuck_search *search, uint32_t thread);
/* Adds whoever those wait for, and so on, and judges them all. */
void stuck_search_finish(struct stuck_search *search);
/* After that: whether its wait leads to a thread that is at work. */
bool stuck_awaits_work(struct stuck_search *search, const struct stuck *waiter);
