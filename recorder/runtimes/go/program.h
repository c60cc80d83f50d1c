/* All that is known of one Go process. */
#pragma once

#include "recorder/runtimes/go/flow.h"
#include "recorder/runtimes/go/hot_set.h"
#include "recorder/runtimes/go/layout.h"
#include "recorder/runtimes/go/traces.h"

struct go_program {
	struct remote *remote;
	struct go_code code;
	struct go_layout layout;
	uint64_t goroutine_list, processor_list; /* Of allgs, and of allp or 0. */
	struct go_flows flows;
	struct go_traces traces;
	struct go_hot_set hot;
	int64_t now_ns;  /* Of this dump. */
	struct map left; /* The locks, channels and pools that a waiter has left since the last. */
};

void go_name_sample(struct go_program *program, const struct sample *sample, struct naming *naming);
/* Gives each goroutine of the hot set its queue, and the one that it holds. */
void go_find_holders(struct go_program *program);
