#include "analyzer/report/pictures/waterfalls.h"

#include "common/heap.h"

enum {
	MOST_SAMPLED_SERVICES = 12,
	SLOWEST_OF_SERVICE = 10, /* These are shown even if they are not slow. */
	MOST_WALKED_STEPS = 2000000,
	/* What a page has room for, and what each thing takes of it, in bytes. */
	ROOM = 750000,
	ROOM_OF_REQUEST = 100,
	ROOM_OF_LEG = 60,
	ROOM_OF_BURST = 16,
};
#define LEAST_LEG_SHARE 0.01

enum claim {
	CLAIM_SLOWEST,
	CLAIM_WORST_OF_STALL,
	CLAIM_SLOW,
};

struct candidate {
	const struct service *service;
	const struct request *request;
	enum claim claim;
	size_t place; /* Within its service. */
};

typedef VECTOR(struct candidate) candidate_vector;

static int strongest_claim_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return COMPARE(a->claim, b->claim) ?: COMPARE(a->place, b->place) ?: COMPARE(request_ns(b->request), request_ns(a->request)) ?: COMPARE(a->request->arrived_ns, b->request->arrived_ns);
}

static void add_slowest(const struct service *service, candidate_vector *candidates)
{
	const struct tail *tail = &service->tail;
	SCOPED(vector_release) heap kept = { 0 };
	for (size_t i = 0; i < tail->count; i++) {
		heap_push(&kept, request_ns(&tail->requests[i]), i);
		if (kept.count > SLOWEST_OF_SERVICE)
			heap_pop(&kept);
	}
	VECTOR_EACH(entry, &kept)
		VECTOR_PUSH(candidates, (struct candidate){ service, &tail->requests[entry->index],
							    .claim = CLAIM_SLOWEST });
}

/* Each gets its place, so that the services can take turns. */
static void add_candidates(const struct service *service, candidate_vector *all)
{
	SCOPED(vector_release) candidate_vector own = { 0 };
	add_slowest(service, &own);
	VECTOR_EACH(stall, &service->tail.stalls)
		VECTOR_PUSH(&own, (struct candidate){ service, stall->worst,
						      .claim = CLAIM_WORST_OF_STALL });
	VECTOR_EACH(slow, &service->tail.slow)
		VECTOR_PUSH(&own,
			    (struct candidate){ service, slow->request, .claim = CLAIM_SLOW });
	VECTOR_SORT(&own, strongest_claim_first);
	VECTOR_EACH(candidate, &own) {
		candidate->place = candidate - own.items;
		VECTOR_PUSH(all, *candidate);
	}
}

static size_t room_of(const struct example *example)
{
	size_t room = ROOM_OF_REQUEST;
	VECTOR_EACH(leg, &example->legs)
		room += ROOM_OF_LEG + leg->bursts.count * ROOM_OF_BURST;
	return room;
}

static void explain_while_there_is_room(struct slowest *slowest, const candidate_vector *candidates)
{
	AUTO(walker_free) struct walker *walker = walker_for_requests(slowest->result->graph);
	SCOPED(map_release) struct map seen = { 0 };
	size_t used = 0, walked = 0;
	VECTOR_EACH(candidate, candidates) {
		if (used > ROOM || walked > MOST_WALKED_STEPS)
			return;
		if (!map_add(&seen, (uintptr_t)candidate->request))
			continue;
		struct example example = { candidate->service,
					   .journey.request = candidate->request };
		example_explain(&example, walker, LEAST_LEG_SHARE);
		used += room_of(&example);
		walked += example.journey.steps.count;
		journey_release(&example.journey);
		VECTOR_PUSH(&slowest->examples, example);
	}
}

struct slowest *waterfalls_choose(const struct result *result)
{
	const struct services *services = result->services;
	struct slowest *slowest = NEW(struct slowest);
	slowest->result = result;
	if (services->news == &services->stalled)
		VECTOR_PUSH(&slowest->services, &services->stalled);
	for (size_t i = 0; i < LESSER(services->all.count, MOST_SAMPLED_SERVICES); i++)
		VECTOR_PUSH(&slowest->services, &services->all.items[i]);
	SCOPED(vector_release) candidate_vector candidates = { 0 };
	VECTOR_EACH(service, &slowest->services)
		add_candidates(*service, &candidates);
	VECTOR_SORT(&candidates, strongest_claim_first);
	explain_while_there_is_room(slowest, &candidates);
	slowest_sort(slowest);
	return slowest;
}
