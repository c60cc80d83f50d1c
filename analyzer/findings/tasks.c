/* Adds what only a runtime knows: where its tasks wait, and which code makes the calls. */
#include "analyzer/findings/finding.h"
#include "analyzer/waits/places.h"

struct tasks tasks_find(const struct graph *graph, uint32_t group, const struct interval *periods,
			size_t count)
{
	struct tasks tasks = { backlog_find(graph->waits->index, graph_process_of(graph, group),
					    periods, count),
			       .vertex = group };
	if (tasks.backlog.dumps) {
		tasks.waiting = location_of(graph, NULL, tasks.backlog.stack);
		tasks.serving = location_of(graph, NULL, tasks.backlog.serving.stack);
		tasks.other = location_of(graph, NULL, tasks.backlog.other_stack);
	}
	return tasks;
}

static bool is_busiest_of_process(const struct census *census, const struct load *load)
{
	const struct graph *graph = census->flows->graph;
	VECTOR_EACH(other, &census->loads)
		if (graph_process_of(graph, other->vertex) ==
			    graph_process_of(graph, load->vertex) &&
		    (COMPARE(other->in[USE_RUNNING], load->in[USE_RUNNING])
			     ?: COMPARE(other, load)) > 0)
			return false;
	return true;
}

/* Whoever waits for the network only waits for a queue further on. */
static bool tells_more(const struct graph *graph, const struct tasks *a, const struct tasks *b)
{
	bool is_target = graph_vertex(graph, a->vertex)->roles & ROLE_TARGET;
	return a->backlog.dumps && (a->backlog.is_queue || is_target) &&
	       (!b->backlog.dumps ||
		(COMPARE(a->backlog.is_queue, b->backlog.is_queue)
			 ?: COMPARE(a->backlog.waiting, b->backlog.waiting)) > 0);
}

static bool makes_http_call(const frame_vector *frames, const struct frame *own)
{
	for (const struct frame *frame = frames->items; frame < own; frame++)
		if (frame->in_runtime && frame->file &&
		    (text_starts_with(frame->file, "node:_http_client") ||
		     text_starts_with(frame->file, "node:internal/deps/undici")))
			return true;
	return false;
}

/* An asynchronous call waits in no stack, but a sample may catch it as it is made. */
static struct location find_asynchronous_caller(const struct graph *graph, uint32_t caller,
						uint32_t callee)
{
	const struct sample_index *index = graph->waits->index;
	struct stacks *stacks = graph->waits->stacks;
	SCOPED(tally_release) struct tally calls = { 0 };
	VECTOR_EACH(seen, &index->wakers) {
		const frame_vector *frames = stacks_outline(stacks, seen->stack);
		const struct frame *own =
			places_reach_own_code(frames) ? places_own_frame(frames) : NULL;
		if (own && graph->vertex_of_thread[actor_index(seen->wait.other)] == caller &&
		    (graph->vertex_of_thread[seen->thread] == callee ||
		     makes_http_call(frames, own)))
			tally_add(&calls, seen->stack, 1);
	}
	VECTOR_EACH(taken, &index->running) {
		if (graph->vertex_of_thread[taken->thread] != caller ||
		    !stacks_language(stacks, taken->stack))
			continue;
		const frame_vector *frames = stacks_outline(stacks, taken->stack);
		const struct frame *own = places_own_frame(frames);
		if (own && makes_http_call(frames, own))
			tally_add(&calls, taken->stack, 1);
	}
	return location_of(graph, NULL, calls.total ? tally_heaviest(&calls)->key : NO_INDEX);
}

static struct location find_caller(const struct census *census, const struct limit *top)
{
	const struct graph *graph = census->flows->graph;
	const struct load *best = NULL;
	VECTOR_EACH(load, &census->loads)
		if (graph_vertex(graph, load->vertex)->roles & ROLE_TARGET &&
		    load->longest[USE_CALL] &&
		    waker_group(load->longest[USE_CALL]) == top->item.vertex &&
		    load->in[USE_CALL] >= graph->policy->leading_share &&
		    (!best || load->in[USE_CALL] > best->in[USE_CALL]))
			best = load;
	if (best)
		return location_of_wait(graph, best->longest[USE_CALL]);
	VECTOR_EACH(load, &census->loads)
		if (graph_vertex(graph, load->vertex)->roles & ROLE_TARGET && load->multiplexes &&
		    load->calling >= graph->policy->leading_share &&
		    graph_process_of(graph, load->vertex) !=
			    graph_process_of(graph, top->item.vertex))
			return find_asynchronous_caller(graph, load->vertex, top->item.vertex);
	return (struct location){ 0 };
}

/* What the threads of one process do, summed. */
static struct load load_of_process(const struct census *census, uint32_t process)
{
	struct load sum = { 0 };
	VECTOR_EACH(load, &census->loads) {
		if (graph_process_of(census->flows->graph, load->vertex) != process)
			continue;
		sum.requests += load->requests;
		sum.serving += load->serving;
		sum.in[USE_RUNNING] += load->in[USE_RUNNING];
	}
	return sum;
}

/*
 * Where the runtime shows no requests, the sockets may: about as many are in the server as tasks
 * wait. Any other queue is a background job's, unless the program does little else.
 */
static bool is_main_work(const struct census *census, struct tasks *tasks)
{
	const struct graph *graph = census->flows->graph;
	struct backlog *backlog = &tasks->backlog;
	if (!backlog->dumps || backlog->has_requests)
		return backlog->dumps;
	struct load process = load_of_process(census, backlog->process);
	if (process.requests) {
		backlog->has_requests =
			backlog->waiting >= 2 && process.serving >= backlog->waiting / 2 &&
			backlog->waiting >= graph->policy->serialised_share * process.serving;
		return backlog->has_requests;
	}
	return graph_vertex(graph, tasks->vertex)->roles & ROLE_TARGET &&
	       (backlog->serving.is_computing ||
		process.in[USE_RUNNING] < graph->policy->dominant_share);
}

static bool is_limit(const struct graph *graph, const struct finding *finding)
{
	const struct backlog *backlog = &finding->tasks.backlog;
	/* The runtime's threads wake each other all the time, which can look like taking turns. */
	if (finding->queue.wait &&
	    graph_process_of(graph, finding->queue.wait->group) != backlog->process)
		return false;
	return backlog->is_queue && backlog->presence >= graph->policy->saturated_share &&
	       (backlog->has_requests || finding->verdict <= VERDICT_OUTSIDE);
}

void tasks_judge(const struct census *census, struct finding *finding)
{
	const struct graph *graph = census->flows->graph;
	if (!finding->limits.count)
		return;
	finding->caller = find_caller(census, finding->limits.items);
	VECTOR_EACH(load, &census->loads) {
		if (!graph->waits->index->samples->dumps.count ||
		    !is_busiest_of_process(census, load))
			continue;
		struct tasks tasks = tasks_find(graph, load->vertex, &census->span, 1);
		if (tasks.backlog.presence >= graph->policy->dominant_share &&
		    is_main_work(census, &tasks) && tells_more(graph, &tasks, &finding->tasks))
			finding->tasks = tasks;
	}
	finding->tasks.is_limit = is_limit(graph, finding);
	if (!finding->tasks.is_limit)
		return;
	finding->queue = (struct queue){ 0 };
	finding->pacing.paces = false;
	finding->pacing.is_certain = true;
	finding->verdict = VERDICT_LIMITED;
}
