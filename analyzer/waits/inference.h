/* Where in the code each wait happened: as sampled, by its key, or inferred from waits like it. */
#pragma once

#include "analyzer/waits/sample_index.h"

/* Which threads do the same job. graph/groups.h finds that out. */
struct groups {
	size_t count;
	uint32_t *of;    /* For each thread; NO_INDEX if it plays no part in the window. */
	uint32_t *first; /* For each group: a thread. */
};

/* The actor, with a thread's group in place of the thread. */
static inline uint32_t groups_actor(const struct groups *groups, uint32_t actor)
{
	return actor_is_thread(actor) ? actor_of_thread(groups->of[actor_index(actor)]) : actor;
}

struct placement {
	uint32_t site;     /* NO_INDEX if nothing like it was sampled. */
	uint32_t stack;    /* With the kernel's frames, which may differ within a site. */
	bool is_sampled;   /* It is the wait's own: sampled, or known by its key. */
	const char *scope; /* The named scope that the wait is in, or NULL. */
};

#define NOWHERE ((struct placement){ .site = NO_INDEX, .stack = NO_INDEX })

struct inference *inference_new(const struct sample_index *index, const struct groups *groups);
void inference_free(struct inference *inference);
/* The cursor stands on a wait of the thread. Asking in their order is fastest. */
void inference_place(struct inference *inference, uint32_t thread, const struct cursor *cursor,
		     struct placement *place_out);
