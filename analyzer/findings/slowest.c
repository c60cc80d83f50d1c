#include "analyzer/findings/slowest.h"

#include "common/heap.h"

#define LEAST_LEG_SHARE 0.05

/* Keeps the slowest so far in a heap, whose top is the quickest of them. */
static void consider(struct slowest *slowest, heap *kept, struct example example, uint64_t most)
{
	int64_t time_ns = request_ns(example.journey.request);
	slowest->matching++;
	if (kept->count < most) {
		heap_push(kept, time_ns, slowest->examples.count);
		VECTOR_PUSH(&slowest->examples, example);
	} else if (kept->items && slowest->examples.items && time_ns > kept->items[0].key) {
		slowest->examples.items[kept->items[0].index] = example;
		heap_rekey_top(kept, time_ns);
	}
}

static int slowest_first(const void *left, const void *right)
{
	const struct request *a = ((const struct example *)left)->journey.request,
			     *b = ((const struct example *)right)->journey.request;
	return COMPARE(request_ns(b), request_ns(a)) ?: COMPARE(a->arrived_ns, b->arrived_ns);
}

void slowest_sort(struct slowest *slowest)
{
	VECTOR_SORT(&slowest->examples, slowest_first);
}

struct slowest *slowest_list(const struct result *result, struct request_filter filter)
{
	struct slowest *slowest = NEW(struct slowest);
	SCOPED(vector_release) heap kept = { 0 };
	slowest->result = result;
	VECTOR_EACH(service, &result->services->all) {
		if (filter.port && service->endpoint->port != filter.port)
			continue;
		VECTOR_PUSH(&slowest->services, service);
		VECTOR_EACH(request, &service->endpoint->requests)
			if (!filter.slower_than_ns || request_ns(request) > filter.slower_than_ns)
				consider(slowest, &kept,
					 (struct example){ service, .journey.request = request },
					 filter.most);
	}
	slowest_sort(slowest);
	AUTO(walker_free) struct walker *walker = walker_for_requests(result->graph);
	VECTOR_EACH(example, &slowest->examples) {
		example_explain(example, walker, LEAST_LEG_SHARE);
		if (!filter.keeps_steps)
			journey_release(&example->journey);
	}
	return slowest;
}

void slowest_free(struct slowest *slowest)
{
	VECTOR_EACH(example, &slowest->examples)
		example_release(example);
	free(slowest->examples.items);
	free(slowest->services.items);
	free(slowest);
}
