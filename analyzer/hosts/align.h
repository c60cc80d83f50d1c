/* Sets all hosts' clocks at once, so that every pair's bounds hold. */
#pragma once

#include "analyzer/hosts/bounds.h"
#include "analyzer/timeline/clock.h"

struct clock_pair {
	uint32_t hosts[2];
	const struct bounds *bounds[2]; /* Of what each of them sent. One may be empty. */
	int64_t round_trip_ns;          /* The least. */
	int64_t misfit_ns; /* Is set to how far steady clocks are from fitting, or 0. */
};

struct alignment {
	struct clock *clocks; /* One a host. */
	size_t hosts;
	struct clock_pair *pairs;
	size_t pair_count;
	int64_t misfit_ns; /* Is set as a pair's, for what only a cycle of pairs shows. */
};

/* Bounds must lead from each host to each other. The first host's clock stays as it is. */
void align_clocks(struct alignment *alignment);
/* Then sets their errors, for the shared times from 0 to duration_ns. */
void align_errors(struct alignment *alignment, int64_t duration_ns);
