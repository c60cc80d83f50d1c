/* The slowest requests, each as a short chain of steps. */
#pragma once

#include "analyzer/findings/services.h"

struct request_filter {
	int32_t port; /* Or 0 for any service. */
	int64_t slower_than_ns;
	uint64_t most;
	bool keeps_steps; /* In each journey. They can be many. */
};

/* All of a request's steps that are alike. */
struct leg {
	struct limit limit; /* Its share is of the whole request. */
	struct waiting waiting;
	bool is_unread;
	int64_t start_ns; /* Of the first. */
	uint32_t host;    /* Likewise. */
};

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
