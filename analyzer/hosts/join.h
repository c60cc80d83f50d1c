/* Several hosts' recordings as one timeline, on one clock, with one set of samples. */
#pragma once

#include "analyzer/hosts/messages.h"
#include "analyzer/symbols/samples.h"
#include "analyzer/timeline/timeline.h"

/* What the timeline and the samples borrow. */
struct joined {
	struct input_facts facts; /* Of all together. */
	VECTOR(struct input *) inputs;
};

struct join_options {
	const struct timeline_options *timeline; /* Its window is in shared time. */
	const struct symbol_options *symbols;
	bool keeps_hosts_apart; /* However alike they are. */
};

/* The roster and the options must outlive the results. Release joined last, even on failure. */
struct error *join_hosts(const struct messages *messages, struct join_options options,
			 struct joined *joined, struct timeline **timeline_out,
			 struct samples **samples_out) MUST_CHECK;
void joined_release(struct joined *joined);
