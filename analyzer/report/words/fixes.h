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

/* For FIX_SHORTEN. */
char *shortening_change(const struct result *result, const struct finding *finding,
			const struct limit *limit);
