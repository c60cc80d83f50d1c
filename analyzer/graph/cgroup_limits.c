#include "analyzer/graph/cgroup_limits.h"

#include <math.h>

/* The first may have moved into the cgroup, or ended before the recorder could look. */
static struct recorded_limits limits_of(const struct graph *graph, uint32_t group, bool of_last)
{
	const struct vertex *vertex = graph_vertex(graph, group);
	uint32_t thread =
		of_last ? *VECTOR_LAST(&vertex->threads) : graph->waits->groups->first[group];
	return sample_index_limits(graph->waits->index,
				   graph->timeline->threads.items[thread].process);
}

static bool begins_with(const struct recorded_limit *limit, const char *prefix, const char *other)
{
	return text_starts_with(limit->setting, prefix) || text_starts_with(limit->setting, other);
}

const struct recorded_limit *cgroup_limit_on(const struct graph *graph, uint32_t group,
					     const char *prefix, const char *other_prefix)
{
	for (int of_last = 0; of_last < 2; of_last++) {
		struct recorded_limits limits = limits_of(graph, group, of_last);
		VECTOR_EACH(limit, &limits)
			if (begins_with(limit, prefix, other_prefix))
				return limit;
	}
	return NULL;
}

double cgroup_limit_cpus(const struct recorded_limit *quota)
{
	if (!quota)
		return INFINITY;
	char *rest = NULL;
	double allowed_us = strtod(quota->value, &rest), period_us = strtod(rest, NULL);
	return allowed_us > 0 && period_us > 0 ? allowed_us / period_us : INFINITY;
}

struct search {
	double operations, bytes, least_share;
	struct io_limit best;
	double distance; /* Of the best from what was seen, as the logarithm of a ratio. */
};

/*
 * "8:0 rbps=max wiops=20", or in version 1 "8:0 20". The device is not compared: a limit on a
 * mapped device shows in the requests of the disk beneath it.
 */
static void weigh_line(struct search *search, const struct recorded_limit *limit, struct span line)
{
	AUTO(free) char *text = span_copy(line);
	char *rest = text;
	strsep(&rest, " ");
	for (char *word; (word = strsep(&rest, " "));) {
		const char *equals = strchr(word, '=');
		bool counts_bytes = strstr(equals ? word : limit->setting, "bps");
		double share = RATIO(counts_bytes ? search->bytes : search->operations,
				     strtod(equals ? equals + 1 : word, NULL));
		if (share < search->least_share || !(fabs(log(share)) < search->distance))
			continue;
		search->best = (struct io_limit){ limit, line };
		search->distance = fabs(log(share));
	}
}

struct io_limit cgroup_limit_reached(const struct graph *graph, uint32_t group, double operations,
				     double bytes)
{
	struct search search = { operations, bytes, graph->policy->dominant_share,
				 .distance = INFINITY };
	for (int of_last = 0; of_last < 2; of_last++) {
		struct recorded_limits limits = limits_of(graph, group, of_last);
		VECTOR_EACH(limit, &limits)
			for (const char *at = limit->value;
			     *at && begins_with(limit, IO_SETTINGS);) {
				struct span line = { at, strcspn(at, "\n") };
				weigh_line(&search, limit, line);
				at += line.length + (at[line.length] != '\0');
			}
	}
	return search.best;
}
