/*
 * Who a blocked thread is waiting for. A wait that ends names its waker; for one that never does,
 * only the lock's memory or the kernel's tables can tell.
 */
#pragma once

#include "recorder/sampler/allowance.h"
#include "recorder/sampler/output.h"
#include "recorder/sampler/sample.h"
#include "recorder/sampler/socket_table.h"

/* Zeroed, it is ready. */
struct blockers {
	struct socket_table sockets;
	struct allowance searches, far_searches;
};

/*
 * For a polled sample: sets its blocker, and whether a later look might tell more. If it waits for
 * another machine, the connection is saved.
 */
void blockers_find(struct blockers *blockers, struct sample *sample, const struct map *target_pids,
		   struct output *output);
void blockers_release(struct blockers *blockers);
/* Whether it is among the pids, or descends from one. A report takes both for its target. */
bool process_is_under(int32_t pid, const struct map *pids);
/* 0 if there is none but the recorder. */
int32_t any_target(const struct map *pids);

/* Searches of the kernel's tables share a small part of a CPU. Strangers leave a reserve. */
bool blockers_may_search(const struct blockers *blockers, bool is_target);
void blockers_charge(struct blockers *blockers, int64_t cpu_ns);
/* Those that only another machine's report needs have a part of their own. */
bool blockers_may_search_far(const struct blockers *blockers, bool is_survey);
void blockers_charge_far(struct blockers *blockers, int64_t cpu_ns);
