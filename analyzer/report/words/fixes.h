/* The parts that a fix is worded from. Private to this folder. No change ends with a full stop. */
#pragma once

#include "analyzer/report/words/words.h"

/* For FIX_SETTING. */
char *remedy_trouble(const struct graph *graph, const struct fix *fix);
/* Without its share, or a full stop. */
char *remedy_story(const struct graph *graph, const struct fix *fix);
char *remedy_change(const struct graph *graph, const struct fix *fix);

/* For FIX_MORE_WORKERS and FIX_NARROW_LOCK. The wall is NULL if there is none to speak of. */
char *workers_trouble(const struct graph *graph, const struct finding *finding,
		      const struct fix *fix);
char *workers_change(const struct graph *graph, const struct finding *finding,
		     const struct fix *fix);
char *workers_wall(const struct graph *graph, const struct fix *fix);

/* A pool is its process's, whichever thread uses it. */
const char *workers_program(const struct graph *graph, uint32_t group);

/* For tasks that queue in a runtime. workers is 0 if no number is proposed. */
char *tasks_trouble(const struct graph *graph, const struct tasks *tasks);
char *tasks_change(const struct tasks *tasks, double workers_before, double workers);
/* The other reading, where there is one; or NULL. */
const char *tasks_doubt(const struct tasks *tasks);
/* "for a mutex", and a sentence on its holder that has no full stop. */
const char *tasks_wait(const struct tasks *tasks);
char *tasks_serving(const struct tasks *tasks);
/* is_told: the summary has said what they wait for. */
void tasks_add_places(const struct tasks *tasks, bool is_told, sentence_vector *lines);

/* Adds a line on the program's own code there, unless one of the lines names that already. */
void words_add_own_place(const char *what, const struct location *where, sentence_vector *lines);
/* Adds a line on the code that gives the garbage collector work, if that is the cause. */
void words_add_allocator(const struct grounds *grounds, sentence_vector *lines);

/* For FIX_SHORTEN. */
char *shortening_change(const struct result *result, const struct finding *finding,
			const struct limit *limit);
