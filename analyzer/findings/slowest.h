/* The slowest requests, each as a short chain of steps. */
#pragma once

#include "analyzer/findings/services.h"

struct request_filter {
	int32_t port; /* Or 0 for any service. */
	int64_t slower_than_ns;
	uint64_t most;
	bool keeps_steps; /* In each journey. They can be many. */
};

/* Steps of one leg that follow each other closely. */
struct burst {
	struct interval time;
	int64_t busy_ns;
};

/* All of a request's steps that are alike. */
struct leg {
	struct limit limit; /* Its share is of the whole request. */
	struct waiting waiting;
	struct waiting between; /* Another group, by way of which it waits for the holder. */
	bool is_unread;
	int64_t start_ns;            /* Of the first. */
	uint32_t host;               /* Likewise. */
	uint32_t thread;             /* NO_INDEX unless all are of one. */
	VECTOR(struct burst) bursts; /* In time order. */
};

static inline bool leg_is_idle(const struct leg *leg)
{
	const struct limit *limit = &leg->limit;
	return limit->item.resource == RESOURCE_UNKNOWN && limit->wait &&
	       (limit->wait->cause.is_idle || limit->wait->trigger);
}

struct example {
	const struct service *service;
	struct journey journey;
	const struct stall *stall; /* NULL unless it is slow. */
	VECTOR(struct leg) legs;   /* In order of time. The shortest are left out. */
};

struct slowest {
	const struct result *result;
	VECTOR(const struct service *) services; /* That the filter lets through. */
	uint64_t matching;
	VECTOR(struct example) examples; /* The slowest first. */
};

/* The result must outlive the list. */
struct slowest *slowest_list(const struct result *result, struct request_filter filter);
void slowest_free(struct slowest *slowest);
DEFINE_AUTO(struct slowest, slowest_free)

static inline size_t slowest_service_index(const struct slowest *slowest,
					   const struct example *example)
{
	size_t index = 0;
	while (slowest->services.items[index] != example->service)
		index++;
	return index;
}

/* Walks the request. Legs with less than that share of it are left out, unless all have. */
void example_explain(struct example *example, struct walker *walker, double least_share);
void example_release(struct example *example);
void slowest_sort(struct slowest *slowest);
