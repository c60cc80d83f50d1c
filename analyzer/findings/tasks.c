/* Adds what only a runtime knows: where its tasks wait, and which code makes the calls. */
#include "analyzer/findings/finding.h"

struct tasks tasks_find(const struct graph *graph, uint32_t group, const struct interval *periods,
			size_t count)
{
	struct tasks tasks = { backlog_find(graph->waits->index, graph_process_of(graph, group),
					    periods, count),
			       .vertex = group };
	if (tasks.backlog.dumps) {
		tasks.waiting = location_of(graph, NULL, tasks.backlog.stack);
		tasks.serving = location_of(graph, NULL, tasks.backlog.serving.stack);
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
	return best ? location_of_wait(graph, best->longest[USE_CALL]) : (struct location){ 0 };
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
		    tells_more(graph, &tasks, &finding->tasks))
			finding->tasks = tasks;
	}
	if (!tasks_queue_steadily(graph->policy, &finding->tasks))
		return;
	/* The runtime's threads wake each other all the time, which can look like taking turns. */
	if (finding->queue.wait &&
	    graph_process_of(graph, finding->queue.wait->group) != finding->tasks.backlog.process)
		return;
	finding->queue = (struct queue){ 0 };
	finding->pacing.paces = false;
	finding->pacing.is_certain = true;
	finding->verdict = VERDICT_LIMITED;
}
