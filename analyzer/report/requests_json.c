#include "analyzer/report/json_hosts.h"
#include "analyzer/report/json_services.h"
#include "analyzer/report/requests.h"

enum {
	SCHEMA = 1
};

/* The report's JSON has the vertices; here a step names its groups itself. */
static json_t *step_of(const struct graph *graph, const struct leg *leg)
{
	const struct item *item = &leg->limit.item;
	json_t *object = json_of_step(graph, &leg->limit, &leg->waiting);
	json_object_update_new(
		object,
		json_pack("{so so sb so so}", "from_s", json_of_seconds(leg->start_ns), "host",
			  json_of_host_name(graph->timeline, leg->host), "unread", leg->is_unread,
			  "group", json_of_text(graph_vertex(graph, item->vertex)->name), "on_name",
			  json_of_text(item->on == NO_INDEX
					       ? NULL
					       : graph_vertex(graph, item->on)->name)));
	return object;
}

static json_t *request_of(const struct slowest *slowest, const struct example *example)
{
	const struct graph *graph = slowest->result->graph;
	const struct thread *threads = graph->timeline->threads.items;
	const struct request *request = example->journey.request;
	const struct endpoint *endpoint = example->service->endpoint;
	json_t *steps = json_array();
	VECTOR_EACH(leg, &example->legs)
		json_array_append_new(steps, step_of(graph, leg));
	json_int_t service = (json_int_t)slowest_service_index(slowest, example);
	return json_pack(
		"{sI so so so so si si so so}", "service", service, "id",
		endpoint_is_marked(endpoint) ? json_sprintf("%llu", (unsigned long long)request->id)
					     : json_null(),
		"from_s", json_of_seconds(request->arrived_ns), "time_s",
		json_of_seconds(request_ns(request)), "unread_s",
		json_of_seconds(request->read_ns - request->arrived_ns), "reader",
		threads[request->reader].tid, "sender", threads[request->sender].tid, "stall",
		example->stall ? json_integer(example->stall - example->service->tail.stalls.items)
			       : json_null(),
		"steps", steps);
}

void write_requests_json(const struct slowest *slowest, FILE *out)
{
	fprintf(out, "{\"schema\": %d,\n \"matching\": %llu", SCHEMA,
		(unsigned long long)slowest->matching);
	json_write_hosts(slowest->result->graph->timeline, out);
	struct json_list list = json_list_begin("warnings", out);
	SCOPED(warnings_release) warning_vector warnings = words_warnings(slowest->result, NULL);
	VECTOR_EACH(warning, &warnings)
		json_list_add(&list, json_of_warning(warning->code, warning->message));
	json_list_end(&list);
	list = json_list_begin("services", out);
	VECTOR_EACH(service, &slowest->services)
		json_list_add(&list, json_of_service_figures(*service));
	json_list_end(&list);
	list = json_list_begin("requests", out);
	VECTOR_EACH(example, &slowest->examples)
		json_list_add(&list, request_of(slowest, example));
	json_list_end(&list);
	fputs("\n}\n", out);
}
