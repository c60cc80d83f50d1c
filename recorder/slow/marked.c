#include "recorder/slow/marked.h"

#include "recorder/tasks.h"

enum {
	MOST_OPEN = 1 << 16
};

struct open_request {
	uint64_t id;
	int64_t from_ns;
	int32_t pid;
	bool is_reported;
};

void marked_release(struct marked *marked)
{
	map_release(&marked->by_name);
	free(marked->requests.items);
	*marked = (struct marked){ .limit_ns = marked->limit_ns };
}

/* No two ids of one process get the same name. */
static uint64_t name_of(const struct open_request *request)
{
	return hash_mix(hash_mix(0, request->pid), request->id);
}

static struct slow slow_of(const struct open_request *request, int64_t to_ns, bool is_open)
{
	return (struct slow){ SLOW_MARKED_REQUEST,      request->pid, request->id,
			      to_ns - request->from_ns, to_ns,        is_open };
}

static void forget(struct marked *marked, size_t index)
{
	struct open_request *request = &marked->requests.items[index];
	const struct open_request *last = VECTOR_LAST(&marked->requests);
	map_set(&marked->by_name, name_of(last), index);
	map_remove(&marked->by_name, name_of(request));
	*request = *last;
	marked->requests.count--;
}

static void forget_process(struct marked *marked, int32_t pid)
{
	for (size_t i = marked->requests.count; i--;)
		if (marked->requests.items[i].pid == pid)
			forget(marked, i);
}

static void begin(struct marked *marked, struct open_request request)
{
	/* Most of so many will never end, and must not keep new ones out for good. */
	if (marked->requests.count == MOST_OPEN) {
		map_release(&marked->by_name);
		marked->requests.count = 0;
	}
	*MAP_ITEM(&marked->by_name, &marked->requests, name_of(&request), request) = request;
}

static void end(struct marked *marked, uint64_t name, int64_t time_ns, slow_vector *found)
{
	uint32_t index = map_get(&marked->by_name, name);
	if (index == NO_INDEX)
		return;
	struct slow slow = slow_of(&marked->requests.items[index], time_ns, false);
	if (slow.length_ns > marked->limit_ns)
		VECTOR_PUSH(found, slow);
	forget(marked, index);
}

void marked_see(struct marked *marked, const struct sign *sign, slow_vector *found)
{
	struct open_request request = { sign->id, sign->time_ns, .pid = (int32_t)sign->detail };
	if (sign->kind == SIGN_REQUEST_BEGIN)
		begin(marked, request);
	else if (sign->kind == SIGN_REQUEST_END)
		end(marked, name_of(&request), sign->time_ns, found);
	else
		forget_process(marked, request.pid);
}

void marked_find_open(struct marked *marked, int64_t now_ns, int64_t least_ns, slow_vector *found)
{
	for (size_t i = marked->requests.count; i--;) {
		struct open_request *request = &marked->requests.items[i];
		if (request->is_reported || now_ns - request->from_ns <= least_ns)
			continue;
		request->is_reported = true;
		struct task leader;
		if (task_read(request->pid, request->pid, &leader) &&
		    process_is_alive(request->pid, leader.start_ticks))
			VECTOR_PUSH(found, slow_of(request, now_ns, true));
		else
			forget(marked, i);
	}
}
