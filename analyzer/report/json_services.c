#include "analyzer/report/json_services.h"

#include "analyzer/report/json_hosts.h"
#include "analyzer/report/words/tails.h"

static json_t *latency_of(const struct service *service, int64_t time_ns)
{
	return service->tail.count ? json_of_seconds(time_ns) : json_null();
}

json_t *json_of_service_figures(const struct service *service)
{
	const struct endpoint *endpoint = service->endpoint;
	const struct tail *tail = &service->tail;
	const struct timeline *timeline = tail->graph->timeline;
	return json_pack(
		"{so so so so sb so sI sI so so so}", "name", json_of_text(endpoint->program),
		"host", json_of_host_name(timeline, timeline->threads.items[endpoint->reader].host),
		"port", endpoint->port < 0 ? json_null() : json_integer(endpoint->port), "path",
		json_of_text(endpoint->path), "marked", endpoint_is_marked(endpoint), "vertex",
		json_of_vertex_id(service->vertex), "count", (json_int_t)tail->count, "unmatched",
		(json_int_t)endpoint->unmatched, "p50_s", latency_of(service, tail->p50_ns),
		"p99_s", latency_of(service, tail->p99_ns), "max_s",
		latency_of(service, tail->max_ns));
}

static json_t *waiting_of(const struct waiting *waiting)
{
	if (!waiting || !waiting->wait)
		return json_null();
	return json_with_location(json_pack("{so so}", "vertex",
					    json_of_vertex_id(waiting->wait->group), "cause",
					    json_of_text(waiting->wait->cause.name)),
				  &waiting->where);
}

json_t *json_of_step(const struct graph *graph, const struct limit *limit,
		     const struct waiting *waiting)
{
	struct limit step = *limit;
	step.prediction.withheld = WITHHELD_LATENCY;
	json_t *object = json_of_limit(graph, &step);
	json_object_set_new(object, "waiting", waiting_of(waiting));
	return object;
}

static json_t *behind_of(const struct slow_cause *cause)
{
	const struct tail_cause *facts = cause->facts;
	uint32_t vertex =
		facts->holder.hold == HOLD_RIVAL ? facts->holder.vertex : facts->neighbour.vertex;
	return vertex == NO_INDEX
		       ? json_null()
		       : json_with_location(json_pack("{so}", "vertex", json_of_vertex_id(vertex)),
					    &cause->other_at);
}

static json_t *limit_of(const struct graph *graph, const struct slow_cause *cause)
{
	json_t *object = json_of_step(graph, cause->limits.items, &cause->waiting);
	json_t *others = json_array();
	for (size_t i = 1; i < cause->limits.count; i++)
		json_array_append_new(others, json_of_step(graph, &cause->limits.items[i], NULL));
	json_object_set_new(object, "also", others);
	json_object_set_new(object, "behind", behind_of(cause));
	json_object_set_new(object, "caller", json_of_location(&cause->caller));
	json_object_set_new(object, "tasks", json_of_tasks(&cause->tasks));
	json_object_set_new(object, "allocating",
			    json_of_location(&cause->setting.grounds.allocating));
	return object;
}

static json_t *cause_of(const struct service *service, const struct slow_cause *cause)
{
	SCOPED(tail_words_release) struct tail_words words = words_slow_cause(service, cause);
	json_t *object = limit_of(service->tail.graph, cause);
	json_object_set_new(object, "follows", json_boolean(cause->facts->follows));
	json_object_update_new(
		object,
		json_pack("{sf so so sI sI so so sb sb so so}", "share", cause->share, "time_s",
			  json_of_seconds(cause->facts->excess_ns), "p99_without_s",
			  json_of_seconds(cause->facts->p99_without_ns), "requests",
			  (json_int_t)cause->facts->requests, "times", (json_int_t)cause->times,
			  "each_s", json_of_seconds(cause->each_ns), "every_s",
			  cause->times > 1 ? json_of_seconds(cause->every_ns) : json_null(),
			  "unread", cause->is_unread, "burst", cause->facts->is_burst, "summary",
			  json_of_text(words.summary), "advice", json_of_text(words.advice)));
	return object;
}

static json_t *service_of(const struct service *service)
{
	json_t *object = json_of_service_figures(service), *typical = json_array(),
	       *slow = json_array();
	VECTOR_EACH(limit, &service->typical)
		json_array_append_new(typical, json_of_step(service->tail.graph, limit, NULL));
	for (size_t i = 0; i < service->tail.reported; i++)
		json_array_append_new(slow, cause_of(service, &service->causes.items[i]));
	json_object_update_new(
		object, json_pack("{sI so so so so}", "unread",
				  (json_int_t)(service->has_hung ? service->endpoint->unread : 0),
				  "slow_from_s", latency_of(service, service->tail.slow_ns), "note",
				  json_of_words(words_service_note(service)), "typical", typical,
				  "slow", slow));
	return object;
}

void json_write_services(const struct result *result, FILE *out)
{
	const struct services *services = result->services;
	fprintf(out, ",\n \"tail_leads\": %s", services->leads ? "true" : "false");
	struct json_list list = json_list_begin("services", out);
	VECTOR_EACH(service, &services->all)
		json_list_add(&list, service_of(service));
	json_list_end(&list);
	list = json_list_begin("stalls", out);
	VECTOR_EACH(listed, &services->stalls)
		json_list_add(&list, json_pack("{so so sI so}", "from_s",
					       json_of_seconds(listed->stall->time.start_ns),
					       "to_s", json_of_seconds(listed->stall->time.end_ns),
					       "held_up", (json_int_t)listed->stall->held_up,
					       "limit", limit_of(result->graph, listed->cause)));
	json_list_end(&list);
}
