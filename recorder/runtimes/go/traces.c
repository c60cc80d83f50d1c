#include "recorder/runtimes/go/traces.h"

enum {
	MOST_TRACES = 8 << 10
};

/* Go's code is less than 4 GiB long, so the lower half tells addresses apart. */
static struct key key_of(const struct go_walk *walk, uint32_t *pcs)
{
	for (size_t i = 0; i < walk->depth; i++)
		pcs[i] = walk->frames[i].site.pc;
	return (struct key){ pcs, walk->depth * sizeof(*pcs) };
}

uint32_t go_traces_find(const struct go_traces *traces, const struct go_walk *walk)
{
	uint32_t pcs[GO_MOST_FRAMES];
	return keys_find(&traces->keys, key_of(walk, pcs));
}

static enum task_state state_of_select(const struct go_walk *walk)
{
	size_t i = 0;
	while (i + 1 < walk->depth && walk->frames[i].site.own_roles & ROLE(RUNTIME))
		i++;
	go_roles caller = walk->frames[i].site.own_roles;
	if (caller & (ROLE(SQL_CONNECT) | ROLE(HTTP_CONNECT)))
		return TASK_POOL;
	return caller & ROLE(HTTP_RESPONSE) ? TASK_NETWORK : TASK_RECEIVE;
}

/* None of these calls back into other code, so it does not matter where in the stack they are. */
static enum task_state state_of(const struct go_walk *walk, go_roles roles)
{
	if (roles & ROLE(COLLECTOR))
		return TASK_COLLECTOR;
	if (roles & ROLE(SEMAPHORE) &&
	    roles & (ROLE(MUTEX_WAIT) | ROLE(WRITE_LOCK) | ROLE(READ_LOCK)))
		return TASK_LOCK;
	if (roles & ROLE(SEND_WAIT))
		return TASK_SEND;
	if (roles & ROLE(RECEIVE_WAIT))
		return TASK_RECEIVE;
	if (roles & ROLE(SELECT))
		return state_of_select(walk);
	if (roles & ROLE(NETWORK))
		return TASK_NETWORK;
	return roles & ROLE(SLEEP) ? TASK_SLEEP : TASK_OTHER;
}

uint32_t go_traces_add(struct go_traces *traces, const struct go_code *code,
		       const struct go_walk *walk)
{
	if (go_traces_are_full(traces))
		return NO_INDEX;
	struct runtime_stack stack = { .depth = 0 };
	go_walk_name(code, walk, &stack);
	go_roles roles = go_walk_roles(walk);
	VECTOR_PUSH(&traces->all, (struct go_trace){ traces->frames.count, stack.depth, roles,
						     .state = state_of(walk, roles) });
	for (size_t i = 0; i < stack.depth; i++)
		VECTOR_PUSH(&traces->frames, stack.frames[i]);
	uint32_t pcs[GO_MOST_FRAMES];
	return keys_add(&traces->keys, key_of(walk, pcs));
}

bool go_traces_are_full(const struct go_traces *traces)
{
	return traces->all.count >= MOST_TRACES;
}

void go_traces_release(struct go_traces *traces)
{
	keys_release(&traces->keys);
	free(traces->all.items);
	free(traces->frames.items);
	*traces = (struct go_traces){ 0 };
}
