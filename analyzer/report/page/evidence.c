/* What each verdict rests on. */
#include "analyzer/report/page/data.h"
#include "analyzer/report/words/hosts.h"
#include "analyzer/report/words/stuck.h"

enum {
	MOST_LIMITS = 8,
	MOST_GROUPS = 12,
	MOST_STUCK = 200,
};

static json_t *limit_of(struct tables *tables, const struct graph *graph, const struct limit *limit)
{
	json_t *hot = json_array();
	VECTOR_EACH(function, &limit->hot)
		json_array_append_new(hot, json_pack("{so sf}", "name", page_name(function->name),
						     "share", function->share));
	return json_pack(
		"{so so sf so sf sb sI so so so si}", "group",
		page_name(label_of(graph, limit->item.vertex)), "words",
		page_words(words_limit(graph, limit)), "share", limit->share, "gain",
		limit->prediction.withheld ? json_null() : json_real(limit->prediction.gain),
		"rate", limit_rate(limit), "calls", limit->call_rate > 0, "each",
		WIDE(limit_each_ns(limit)), "object", page_words(words_object(&limit->where)),
		"trail", page_words(words_trail(&limit->where, TRAIL_FRAMES)), "hot", hot, "stack",
		tables_stack(tables, limit->where.frames));
}

static json_t *limits_of(struct tables *tables, const struct graph *graph,
			 const struct finding *finding)
{
	json_t *limits = json_array();
	for (size_t i = 0; i < LESSER(finding->limits.count, MOST_LIMITS); i++)
		json_array_append_new(limits, limit_of(tables, graph, &finding->limits.items[i]));
	return limits;
}

static json_t *groups_of(const struct graph *graph, const struct finding *finding)
{
	SCOPED(tally_release) struct tally running = { 0 };
	VECTOR_EACH(member, &finding->members)
		if (graph_vertex(graph, *member)->threads.count)
			tally_add(&running, *member, graph_vertex(graph, *member)->running_ns);
	tally_sort(&running);
	json_t *groups = json_array();
	for (size_t i = 0; i < LESSER(running.entries.count, MOST_GROUPS); i++) {
		const struct vertex *group = graph_vertex(graph, running.entries.items[i].key);
		json_array_append_new(
			groups,
			json_pack("{so sf sf sf}", "name", page_name(group->title), "size",
				  group->size, "running", RATIO(group->running_ns, group->life_ns),
				  "runnable", RATIO(group->runnable_ns, group->life_ns)));
	}
	return groups;
}

static json_t *queue_of(struct tables *tables, const struct graph *graph, const struct queue *queue)
{
	if (!queue->wait)
		return json_null();
	return json_pack("{so sf sf so si}", "group",
			 page_name(label_of(graph, queue->wait->group)), "waiting", queue->waiting,
			 "size", queue->size, "call", page_words(words_call(&queue->where)),
			 "stack", tables_stack(tables, queue->where.frames));
}

static json_t *stuck_of(struct tables *tables, const struct graph *graph, const struct stop *stop,
			const struct stuck *stuck)
{
	struct location where = location_of_stuck(graph, stuck);
	return json_pack(
		"{so so sI sI sb sb sb si si si}", "thread",
		stuck->task ? json_null()
			    : page_actor(tables, graph->timeline, actor_of_thread(stuck->thread)),
		"tasks",
		page_words(stuck->task ? stuck_name(graph, stuck, stuck_count(stuck)) : NULL),
		"from", WIDE(stuck->time.start_ns), "to", WIDE(stuck->time.end_ns), "earlier",
		stuck->began_unseen, "moving", stuck->is_moving, "cycle", stuck->in_cycle, "words",
		tables_words(tables, stuck_wait(graph, stop, stuck)), "trail",
		tables_words(tables, words_trail(&where, TRAIL_FRAMES)), "stack",
		tables_stack(tables, where.frames));
}

static json_t *stop_of(struct tables *tables, const struct graph *graph, const struct stop *stop)
{
	json_t *list = json_array();
	for (size_t i = 0; i < LESSER(stop->stuck.count, MOST_STUCK); i++)
		json_array_append_new(list, stuck_of(tables, graph, stop, &stop->stuck.items[i]));
	return json_pack("{so sI}", "threads", list, "count", WIDE(stop->stuck.count));
}

static json_t *trace_of(const struct timeline *timeline)
{
	const struct input_facts *facts = timeline->facts;
	return json_pack("{sI sI sI sI sI}", "events", WIDE(facts->events), "switches",
			 WIDE(facts->switches), "wakeups", WIDE(facts->wakeups), "lost",
			 WIDE(facts->lost), "observed", WIDE(timeline->observed_ns));
}

json_t *page_evidence(struct tables *tables, const struct result *result,
		      const struct finding *finding)
{
	const struct graph *graph = result->graph;
	const struct activity *outside = words_wait_for_peer(finding);
	return json_pack("{sI sI so so so so so si si si so sf sf}", "from",
			 WIDE(finding->span.start_ns), "to", WIDE(finding->span.end_ns), "limits",
			 limits_of(tables, graph, finding), "groups", groups_of(graph, finding),
			 "queue", queue_of(tables, graph, &finding->queue), "stop",
			 stop_of(tables, graph, &finding->stop), "peer",
			 page_words(outside ? words_peer(outside) : NULL), "caller",
			 tables_stack(tables, finding->caller.frames), "tasks",
			 tables_stack(tables, finding->tasks.waiting.frames), "serving",
			 tables_stack(tables, finding->tasks.serving.frames), "trace",
			 trace_of(graph->timeline), "sampled",
			 RATIO(finding->evidence.sampled_ns, finding->waited_ns), "inferred",
			 RATIO(finding->evidence.inferred_ns, finding->waited_ns));
}
