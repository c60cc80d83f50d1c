/* The moments of a recording that are worth a close look. */
#pragma once

#include "analyzer/findings/slowest.h"

enum landmark_kind {
	LANDMARK_STOP,
	LANDMARK_PHASE_CHANGE,
	LANDMARK_STALL,
	LANDMARK_REQUEST,
	LANDMARK_MIDDLE, /* Of a phase, or of the window. It shows what is usual. */
};

/* Each member that does not go with its kind is NULL. */
struct landmark {
	enum landmark_kind kind;
	struct interval time; /* It may be an instant. */
	const struct finding *finding;
	const struct listed_stall *stall;
	const struct example *example;
};

typedef VECTOR(struct landmark) landmark_vector;

/* The most telling first. */
landmark_vector landmarks_find(const struct slowest *slowest);
/* Indexes into the listed stalls, the longest first. */
index_vector landmarks_longest_stalls(const struct services *services, size_t most);
