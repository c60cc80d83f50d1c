#include "analyzer/report/json_findings.h"

#include "analyzer/report/json_hosts.h"
#include <inttypes.h>

#include "analyzer/report/words/stuck.h"
#include "analyzer/waits/places.h"
#include "common/units.h"

json_t *json_of_vertex_id(uint32_t vertex)
{
	return vertex == NO_INDEX ? json_null() : json_integer(vertex + 1);
}

static json_t *ids_of(const index_vector *vertices)
{
	json_t *ids = json_array();
	VECTOR_EACH(vertex, vertices)
		json_array_append_new(ids, json_of_vertex_id(*vertex));
	return ids;
}

json_t *json_of_edge(const struct edge *edge)
{
	return json_pack("{so so sI so so sI}", "from", json_of_vertex_id(edge->from), "to",
			 json_of_vertex_id(edge->to), "count", (json_int_t)edge->count, "wait_s",
			 json_of_seconds(edge->wait_ns), "weight_s",
			 json_of_seconds(edge->weight_ns), "open", (json_int_t)edge->open_count);
}

json_t *json_of_frame(const struct frame *frame)
{
	return json_pack("{so so so so sb sb so sb}", "function", json_of_text(frame->function),
			 "object", json_of_text(frame->object), "file", json_of_text(frame->file),
			 "line", frame->line ? json_integer(frame->line) : json_null(), "inlined",
			 frame->is_inlined, "kernel", frame->in_kernel, "language",
			 json_of_text(language_name(frame->language)), "own", places_is_own(frame));
}

static json_t *with_stack(json_t *object, const struct location *where)
{
	json_t *names = where->frames ? json_array() : json_null();
	json_t *frames = where->frames ? json_array() : json_null();
	for (size_t i = 0; where->frames && i < where->frames->count; i++) {
		json_array_append_new(names, json_of_text(where->frames->items[i].function));
		json_array_append_new(frames, json_of_frame(&where->frames->items[i]));
	}
	json_object_set_new(object, "call", json_of_text(where->call));
	json_object_set_new(object, "stack", names);
	json_object_set_new(object, "frames", frames);
	return object;
}

static json_t *with_site(json_t *object, const struct site *site)
{
	AUTO(free) char *address = site->futex ? text_format("0x%" PRIx64, site->futex) : NULL;
	json_object_set_new(object, "address", json_of_text(address));
	json_object_set_new(object, "symbol", json_of_text(site->symbol));
	json_object_set_new(object, "file", json_of_text(site->file));
	return object;
}

json_t *json_with_location(json_t *object, const struct location *where)
{
	json_object_set_new(object, "own_frame",
			    where->own_frame ? json_of_frame(where->own_frame) : json_null());
	return with_stack(with_site(object, where->site ?: &(struct site){ 0 }), where);
}

json_t *json_of_location(const struct location *where)
{
	return where->frames ? json_with_location(json_object(), where) : json_null();
}

static json_t *with_evidence(json_t *object, const struct evidence *evidence, int64_t time_ns)
{
	json_object_set_new(object, "sampled", json_real(RATIO(evidence->sampled_ns, time_ns)));
	json_object_set_new(object, "inferred", json_real(RATIO(evidence->inferred_ns, time_ns)));
	return object;
}

json_t *json_of_edge_part(const struct graph *graph, const struct edge_part *part)
{
	const struct site *site = &graph->waits->index->sites.items[part->site];
	json_t *names = json_array();
	VECTOR_EACH(frame, stacks_outline(graph->waits->stacks, tally_heaviest(&part->stacks)->key))
		json_array_append_new(names, json_of_text(frame->function));
	struct evidence evidence = { part->sampled_ns, part->wait_ns - part->sampled_ns };
	json_t *object = json_pack("{sI so so so}", "count", (json_int_t)part->count, "wait_s",
				   json_of_seconds(part->wait_ns), "call", json_of_text(site->call),
				   "stack", names);
	return with_site(with_evidence(object, &evidence, part->wait_ns), site);
}

static json_t *wait_of(const struct wait *wait)
{
	struct edge part = *wait->edge;
	part.count = wait->count;
	part.open_count = wait->open_count;
	part.wait_ns = wait->wait_ns;
	part.weight_ns = wait->weight_ns;
	json_t *object = with_evidence(json_of_edge(&part), &wait->evidence, wait->wait_ns);
	json_with_location(object, &wait->where);
	json_object_set_new(object, "waker",
			    wait->waker.frames ? with_stack(json_object(), &wait->waker)
					       : json_null());
	return object;
}

static json_t *hot_of(const struct limit *limit)
{
	json_t *functions = json_array();
	VECTOR_EACH(hot, &limit->hot)
		json_array_append_new(functions, json_pack("{so sb sf sI}", "function",
							   json_of_text(hot->name), "kernel",
							   hot->in_kernel, "share", hot->share,
							   "samples", (json_int_t)hot->samples));
	return functions;
}

static json_t *wall_of(const struct prediction *prediction)
{
	if (prediction->withheld || (prediction->wall == NO_INDEX && !prediction->is_cut_short))
		return json_null();
	return json_pack("{so ss}", "vertex", json_of_vertex_id(prediction->wall), "resource",
			 resource_name(prediction->wall_resource));
}

static json_t *with_prediction(json_t *object, const struct prediction *prediction)
{
	json_object_set_new(object, "gain",
			    prediction->withheld ? json_null() : json_real(prediction->gain));
	json_object_set_new(object, "phase_gain",
			    prediction->withheld ? json_null() : json_real(prediction->phase_gain));
	json_object_set_new(object, "gain_withheld",
			    json_of_text(words_withheld(prediction->withheld)));
	json_object_set_new(object, "next_wall", wall_of(prediction));
	return object;
}

json_t *json_of_limit(const struct graph *graph, const struct limit *limit)
{
	json_t *object = json_pack(
		"{so ss so sf so so so sb so}", "vertex", json_of_vertex_id(limit->item.vertex),
		"resource", resource_name(limit->item.resource), "on",
		json_of_vertex_id(limit->item.on), "share", limit->share, "time_s",
		json_of_seconds(limit->time_ns), "rate_per_s", json_of_rate(limit->call_rate),
		"mean_s", limit->call_rate ? json_of_seconds(limit_each_ns(limit)) : json_null(),
		"interrupts", limit->item.is_interrupts != 0, "hot", hot_of(limit));
	json_object_set_new(object, "waits_per_s", json_of_rate(limit->wait_rate));
	json_object_set_new(object, "cause", json_of_text(limit->cause));
	json_object_set_new(object, "peer", json_of_peer(limit->wait));
	json_object_set_new(object, "scope", json_of_text(limit->item.scope));
	json_object_set_new(object, "command",
			    json_of_text(graph_vertex(graph, limit->item.vertex)->command));
	with_prediction(object, &limit->prediction);
	return json_with_location(with_evidence(object, &limit->evidence, limit->waited_ns),
				  &limit->where);
}

static json_t *wall_of_fix(const struct fix *fix)
{
	static const char *const kinds[] = { NULL,   "cpus",    "one_cpu", "threads", "device",
					     "lock", "callers", "quota",   "affinity" };
	const struct room *room = &fix->estimate.room;
	if (fix->withheld || !room->wall)
		return json_null();
	return json_pack("{ss so sf}", "kind", kinds[room->wall], "vertex",
			 json_of_vertex_id(room->vertex), "gain", room->gain);
}

static json_t *gain_of(const struct fix *fix, double gain)
{
	return fix->withheld ? json_null() : json_real(gain);
}

static json_t *fix_of(const struct result *result, const struct finding *finding,
		      const struct fix *fix)
{
	json_t *object =
		json_pack("{ss so so so so so sb so so so}", "kind", fix_kind_name(fix->kind),
			  "vertex", json_of_vertex_id(fix->vertex), "gain", gain_of(fix, fix->gain),
			  "text", json_of_words(words_fix(result, finding, fix)), "phase_gain",
			  gain_of(fix, fix->estimate.gain), "at_most",
			  gain_of(fix, fix->estimate.at_most), "is_bound", fix->estimate.is_bound,
			  "gain_withheld", json_of_text(words_withheld(fix->withheld)), "wall",
			  wall_of_fix(fix), "cause", json_of_text(fix->cause));
	json_object_set_new(object, "allocating", json_of_location(&fix->grounds.allocating));
	json_object_set_new(object, "limit",
			    fix->limit ? json_integer(fix->limit - finding->limits.items)
				       : json_null());
	json_object_set_new(object, "workers",
			    fix->kind == FIX_MORE_WORKERS ? json_integer((json_int_t)fix->workers)
							  : json_null());
	return json_with_location(object, &fix->where);
}

static json_t *what_if_of(const struct result *result, const struct finding *finding)
{
	if (!finding->is_staffed)
		return finding->is_asked ? with_prediction(json_object(), &finding->asked)
					 : json_null();
	json_t *object = fix_of(result, finding, &finding->staffed);
	json_object_set_new(object, "next_wall", json_null());
	return object;
}

static void add_answer(json_t *object, const struct result *result, const struct finding *finding)
{
	json_t *fixes = json_array();
	VECTOR_EACH(fix, &finding->fixes)
		json_array_append_new(fixes, fix_of(result, finding, fix));
	json_object_set_new(object, "fixes", fixes);
	json_object_set_new(object, "place", json_of_words(words_place(finding)));
	json_object_set_new(object, "chain", ids_of(&finding->chain));
	json_object_set_new(object, "requests_per_s", json_of_rate(finding->service.per_second));
	json_object_set_new(object, "what_if", what_if_of(result, finding));
}

static json_t *queue_of(const struct queue *queue)
{
	if (!queue->wait)
		return json_null();
	return json_with_location(
		json_pack("{so sf so sb}", "vertex", json_of_vertex_id(queue->wait->group),
			  "waiting", queue->waiting, "cause", json_of_text(queue->wait->cause.name),
			  "holder_presumed", queue->wait->is_presumed),
		&queue->where);
}

json_t *json_of_tasks(const struct tasks *tasks)
{
	const struct backlog *backlog = &tasks->backlog;
	const struct serving *serving = &backlog->serving;
	if (!backlog->dumps)
		return json_null();
	json_t *holder = json_null();
	if (serving->count)
		holder = json_with_location(
			json_pack("{sf ss sb}", "count", serving->count, "state",
				  serving->is_computing ? "computing"
							: task_state_name(serving->state),
				  "presumed", serving->is_presumed),
			&tasks->serving);
	return json_with_location(
		json_pack("{so ss sf sb sI sb so}", "vertex", json_of_vertex_id(tasks->vertex),
			  "state", task_state_name(backlog->state), "waiting", backlog->waiting,
			  "queues", backlog->is_queue, "dumps", (json_int_t)backlog->dumps,
			  "partial", backlog->is_partial, "holder", holder),
		&tasks->waiting);
}

static json_t *stuck_of(const struct graph *graph, const struct stop *stop,
			const struct stuck *stuck)
{
	struct location where = location_of_stuck(graph, stuck);
	json_t *object = json_pack(
		"{so so sI sb so sb so so so sb sb so so}", "vertex",
		json_of_vertex_id(stuck->group), "tid",
		stuck->task ? json_null()
			    : json_integer(graph->timeline->threads.items[stuck->thread].tid),
		"count", (json_int_t)stuck_count(stuck), "is_stuck", stuck->is_stuck, "since_s",
		stuck->is_moving ? json_null() : json_of_seconds(stuck->time.start_ns),
		"began_unseen", stuck->began_unseen && !stuck->is_moving, "waits_for",
		json_of_text(snag_name(stuck->snag)), "cause",
		json_of_text(stuck->wait ? stuck->wait->cause.name : NULL), "holder",
		stuck->next == NO_INDEX ? json_null() : json_integer(stuck->next),
		"holder_presumed", stuck->is_presumed, "in_cycle", stuck->in_cycle, "abandoned_by",
		stuck->blocker.kind == BLOCKER_ABANDONED ? json_integer(stuck->blocker.id)
							 : json_null(),
		"text", json_of_words(stuck_sentence(graph, stop, stuck, stuck_count(stuck))));
	json_object_set_new(object, "until_s",
			    stuck->has_ended ? json_of_seconds(stuck->time.end_ns) : json_null());
	json_object_set_new(object, "peer", json_of_far_end(graph->timeline, stuck->far));
	return json_with_location(object, &where);
}

static void add_stop(json_t *object, const struct graph *graph, const struct stop *stop)
{
	json_t *list = json_array();
	VECTOR_EACH(stuck, &stop->stuck)
		json_array_append_new(list, stuck_of(graph, stop, stuck));
	json_object_set_new(object, "stuck", list);
	const struct unread_connections *unread = stop->unread;
	json_object_set_new(
		object, "unread",
		!unread ? json_null()
			: json_pack("{si so sI so}", "pid",
				    graph->timeline->processes.items[unread->process].pid, "port",
				    unread->port ? json_integer(unread->port) : json_null(),
				    "connections", (json_int_t)unread->count, "since_s",
				    json_of_seconds(unread->time.start_ns)));
}

static json_t *pacing_of(const struct finding *finding)
{
	const struct pacing *pacing = &finding->pacing;
	if (!pacing->sleep)
		return json_null();
	return json_pack("{si sb sb}", "limit", (int)(pacing->sleep - finding->limits.items),
			 "paces", pacing->paces, "certain", pacing->is_certain);
}

static json_t *counters_of(const struct finding *finding)
{
	json_t *list = json_array();
	VECTOR_EACH(count, &finding->counts) {
		const struct counter_total *total = &count->total;
		json_array_append_new(
			list, json_pack("{so ss so sf}", "vertex", json_of_vertex_id(count->vertex),
					"counter", counter_name(count->counter), "value",
					total->is_known ? json_integer((json_int_t)LESSER(
								  total->value, INT64_MAX))
							: json_null(),
					"running", RATIO(total->running_ns, total->enabled_ns)));
	}
	return list;
}

json_t *json_of_finding(const struct result *result, const struct finding *finding)
{
	const struct graph *graph = result->graph;
	SCOPED(sentences_release) sentence_vector sentences = words_notes(result, finding, NULL);
	json_t *waits = json_array(), *limits = json_array(), *notes = json_array();
	VECTOR_EACH(wait, &finding->waits)
		json_array_append_new(waits, wait_of(wait));
	VECTOR_EACH(limit, &finding->limits)
		json_array_append_new(limits, json_of_limit(graph, limit));
	VECTOR_EACH(note, &sentences)
		json_array_append_new(notes, json_of_text(*note));
	json_t *object = json_pack(
		"{ss so so so so so so so so so so}", "verdict", verdict_name(finding->verdict),
		"summary", json_of_words(words_summary(result, finding)), "from_s",
		json_of_seconds(finding->span.start_ns), "to_s",
		json_of_seconds(finding->span.end_ns), "flow", ids_of(&finding->members), "knot",
		ids_of(&finding->knot), "waits", waits, "limits", limits, "counters",
		counters_of(finding), "notes", notes, "advice",
		json_of_words(words_advice(result, finding)));
	json_object_set_new(object, "queue", queue_of(&finding->queue));
	json_object_set_new(object, "tasks", json_of_tasks(&finding->tasks));
	json_object_set_new(object, "caller", json_of_location(&finding->caller));
	json_object_set_new(object, "pacing", pacing_of(finding));
	json_object_set_new(object, "knot_disagrees", json_boolean(finding->knot_disagrees));
	json_object_set_new(object, "outlook", json_of_words(words_outlook(result, finding)));
	json_object_set_new(object, "progress_per_s", json_of_rate(finding->progress.per_second));
	json_object_set_new(object, "phase",
			    finding->phases > 1 ? json_integer(finding->phase) : json_null());
	add_answer(object, result, finding);
	add_stop(object, graph, &finding->stop);
	return with_evidence(object, &finding->evidence, finding->waited_ns);
}
