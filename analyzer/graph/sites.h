/* Where in the code each wait happened: as sampled, or inferred from waits like it. */
#pragma once

#include "analyzer/timeline/sightings.h"

struct graph;
struct sites;

struct placement {
	uint32_t site;  /* Indexes the sightings' sites; NO_INDEX if nothing like it was sampled. */
	uint32_t stack; /* With the kernel's frames, which may differ within a site. */
	bool is_sampled;
	const char *scope; /* The named scope that the wait is in, or NULL. */
};

#define NOWHERE ((struct placement){ .site = NO_INDEX, .stack = NO_INDEX })

/* The graph's threads must have their vertices. */
struct sites *sites_learn(const struct graph *graph);
void sites_free(struct sites *sites);

/* wait is a whole blocked segment of the thread's track. Asking in their order is fastest. */
void sites_place(struct sites *sites, uint32_t thread, const struct segment *wait,
		 struct placement *place_out);
