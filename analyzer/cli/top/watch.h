/* The main loop of 'whywait top': windows in, views out, until told to stop. */
#pragma once

#include "analyzer/cli/analysis.h"
#include "analyzer/cli/top/feed.h"
#include "analyzer/findings/latency.h"

struct watch_options {
	uint64_t iterations; /* 0: no limit. */
	struct feed_options feed;
	enum latency_order order;
};

struct error *watch_run(const struct watch_options *options,
			const struct analysis_options *analysis_options) MUST_CHECK;
