#include "analyzer/timeline/endpoints.h"

/* Each container has a port 80 of its own, so the program and its cgroup are part of the key. */
uint32_t endpoints_find(struct builder *builder, int32_t port, const char *path, uint32_t thread)
{
	struct timeline *timeline = builder->timeline;
	const struct thread *reader = builder_thread(builder, thread);
	const char *program = timeline_program_of(timeline, reader) ?: reader->name;
	struct endpoint *endpoint =
		KEYED_ITEM(&builder->endpoint_keys, &timeline->endpoints,
			   KEY(port, (uintptr_t)path, (uintptr_t)program, reader->cgroup_ordinal),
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

void endpoints_leave_unmatched(struct endpoint *endpoint, int64_t time_ns)
{
	endpoint->unmatched++;
	endpoint->longest_unmatched_ns = GREATER(endpoint->longest_unmatched_ns, time_ns);
}

static int by_connection(const void *left, const void *right)
{
	const struct request *a = *(const struct request *const *)left,
			     *b = *(const struct request *const *)right;
	return COMPARE(a->connection, b->connection) ?: COMPARE(a->answered_ns, b->answered_ns);
}

void timeline_sort_calls(struct timeline *timeline)
{
	VECTOR_SORT(&timeline->calls, by_connection);
}

static uint64_t address_key(int32_t port, const char *path)
{
	return path ? (uintptr_t)path : (uint64_t)port;
}

/* What nobody has read has no program, so it goes to the last that answered at its address. */
void endpoints_finish(struct builder *builder, const unread_vector *unread)
{
	struct timeline *timeline = builder->timeline;
	SCOPED(map_release) struct map by_address = { 0 };
	AUTO(free) int64_t *answered_ns = NEW_ARRAY(int64_t, timeline->endpoints.count);
	timeline_sort_calls(timeline);
	for (uint32_t i = 0; i < timeline->endpoints.count; i++) {
		const struct endpoint *endpoint = &timeline->endpoints.items[i];
		VECTOR_EACH(request, &endpoint->requests)
			answered_ns[i] = GREATER(answered_ns[i], request->answered_ns);
		uint32_t *last =
			&map_claim(&by_address, address_key(endpoint->port, endpoint->path), i)
				 ->value;
		*last = answered_ns[i] > answered_ns[*last] ? i : *last;
	}
	VECTOR_EACH(bytes, unread) {
		uint32_t index = map_get(&by_address, address_key(bytes->port, bytes->path));
		if (index == NO_INDEX || !answered_ns[index] ||
		    bytes->arrived_ns < answered_ns[index] ||
		    bytes->arrived_ns > builder->options->to_ns)
			continue;
		struct endpoint *endpoint = &timeline->endpoints.items[index];
		if (!endpoint->unread++ || bytes->arrived_ns < endpoint->unread_from_ns)
			endpoint->unread_from_ns = bytes->arrived_ns;
	}
}

const struct request *timeline_call_within(const struct timeline *timeline,
					   const struct request *request)
{
	const struct request *const *calls = timeline->calls.items;
	size_t after =
		FIRST_WHERE(i, 0, timeline->calls.count,
			    (COMPARE(calls[i]->connection, request->callee)
				     ?: COMPARE(calls[i]->answered_ns, request->answered_ns)) >= 0);
	const struct request *call = after ? calls[after - 1] : NULL;
	return call && request->is_on_socket && call->connection == request->callee &&
			       call->arrived_ns >= request->read_ns
		       ? call
		       : NULL;
}
