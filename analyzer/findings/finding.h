/* The parts that make a finding. Private to this folder. */
#pragma once

#include "analyzer/findings/result.h"

/* Appends a finding for each of the flow's phases, best first. */
struct error *findings_of_flow(const struct flows *flows, const struct flow *flow,
			       struct walker *walker, const struct result_options *options,
			       finding_vector *findings) MUST_CHECK;
void finding_release(struct finding *finding);

/* With fewer samples of a whole path, whichever function comes first is chance. */
enum {
	LEAST_SAMPLES = 5
};

/* Limit n is made from item n. CPU time with fewer samples than asked for gets no place. */
limit_vector limits_list(const struct costs *costs, int64_t least_samples);
void limits_release(limit_vector *limits);
/* From the limits. It names no code, so it may run beside what does. */
void verdict_judge(const struct path *path, const struct census *census, struct finding *finding);
bool pacing_is_within_requests(const struct census *census, const struct limit *sleep);
struct pacing pacing_judge(const struct path *path, const struct census *census,
			   const struct limit *sleep);
/* Why a finding with this verdict, or its limit if that is not NULL, gets no gain. */
enum withheld verdict_withholds(enum verdict verdict, const struct limit *limit);
/* Of the group's process. The periods stand in the order of their starts. */
struct tasks tasks_find(const struct graph *graph, uint32_t group, const struct interval *periods,
			size_t count);
/* Sets the tasks and the caller. Work that always queues in a runtime overrules the verdict. */
void tasks_judge(const struct census *census, struct finding *finding);
/* Sets the holding, once the crew is known. Without a lock, its limit is the first. */
void holding_find(const struct path *path, struct finding *finding);
/* Lists all the fixes, once the limits have their gains. */
void fixes_list(const struct path *path, const struct census *census,
		const struct staffing *staffing, struct finding *finding);
/* Ranks them, and picks the lead. share is that of the whole run which the finding covers. */
void fixes_rank(const struct policy *policy, double share, struct finding *finding);
/* Sets the chain, and the rate of requests. */
void chain_follow(const struct census *census, struct finding *finding);
/* Sets the knot and its edges. The limits must be known. */
struct error *knot_find(const struct path *path, const struct result_options *options,
			struct finding *finding) MUST_CHECK;
/* Divides the edges by place, and adds up the evidence. */
void edges_divide(const struct graph *graph, struct finding *finding);
/* Adds a finding if any threads stopped. It goes first unless they seem to have run out of work. */
void stopped_add_finding(const struct flows *flows, struct result *result);

#define NO_SUSPECT ((struct suspect){ .vertex = NO_INDEX })

static inline struct finding finding_start(enum verdict verdict, struct interval span)
{
	return (struct finding){ verdict, span, .falsely_woken = NO_SUSPECT,
				 .neighbour = NO_SUSPECT };
}
