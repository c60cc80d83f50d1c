#include "analyzer/timeline/endpoints.h"

/* Each container has a port 80 of its own, so the program is part of the key. */
uint32_t endpoints_find(struct builder *builder, int32_t port, const char *path, uint32_t thread)
{
	struct timeline *timeline = builder->timeline;
	const struct thread *reader = builder_thread(builder, thread);
	const char *program = timeline_program_of(timeline, reader) ?: reader->name;
	struct endpoint *endpoint =
		KEYED_ITEM(&builder->endpoint_keys, &timeline->endpoints,
			   KEY(port, (uintptr_t)path, (uintptr_t)program),
			   (struct endpoint){ .program = program, .path = path, .port = port });
	endpoint->reader = thread;
	return endpoint - timeline->endpoints.items;
}

static bool was_in_sight(const struct builder *builder, const struct request *request)
{
	if (!builder->is_blind && request->arrived_ns >= builder->sighted_ns)
		return true;
	const struct interval *seen = builder->timeline->observed.items;
	size_t count = builder->timeline->observed.count,
	       at = FIRST_WHERE(i, 0, count, seen[i].end_ns >= request->answered_ns);
	return at < count && seen[at].start_ns <= request->arrived_ns;
}

uint32_t endpoints_add(struct builder *builder, uint32_t endpoint, const struct request *request)
{
	if (request->arrived_ns < builder->options->from_ns ||
	    request->answered_ns > builder->options->to_ns || !was_in_sight(builder, request))
		return NO_INDEX;
	struct endpoint *place = &builder->timeline->endpoints.items[endpoint];
	VECTOR_PUSH(&place->requests, *request);
	return place->requests.count - 1;
}
