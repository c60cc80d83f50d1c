/* Chooses the threads and disks whose every wait a picture shows, within some stretches. */
#pragma once

#include "analyzer/report/pictures/stretches.h"

struct lane {
	uint32_t actor, row;
	interval_vector on_path; /* When the critical path is with it, in time order. */
	size_t room, place;      /* The place is within its row. */
};

struct lanes {
	VECTOR(struct lane) all; /* By actor. */
	size_t left_out;
};

struct lanes lanes_choose(const struct result *result, const struct chart *chart,
			  const interval_vector *stretches);
void lanes_release(struct lanes *lanes);
