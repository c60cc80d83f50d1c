#include "analyzer/report/formats.h"
#include "analyzer/report/json_hosts.h"
#include "analyzer/report/json_services.h"
#include "common/facts.h"
#include "common/units.h"

enum {
	SCHEMA = 1
};

static const char *const trust_names[] = {
	[TRUST_WHOLE] = "whole",
	[TRUST_DOUBTFUL] = "doubtful",
	[TRUST_UNUSABLE] = "unusable",
};

static json_t *recording_of(const struct timeline *timeline)
{
	const struct input_facts *facts = timeline->facts;
	json_t *lost_by_cpu = json_array();
	VECTOR_EACH(lost, &facts->lost_by_cpu)
		json_array_append_new(lost_by_cpu, json_integer((json_int_t)*lost));
	json_int_t dropped_stacks = 0, dropped_events = 0;
	VECTOR_EACH(host, &timeline->hosts) {
		dropped_stacks += (json_int_t)host->facts->metadata->dropped_stacks;
		dropped_events += (json_int_t)host->facts->metadata->dropped_events;
	}
	json_t *told = json_array();
	for (enum fact fact = 0; fact < FACT_COUNT; fact++)
		if (input_tells(facts, fact))
			json_array_append_new(told, json_string(fact_name(fact)));
	return json_pack("{so so si sb ss so so so s{sI sI} s{sI sI sI so}}", "duration_s",
			 json_of_seconds(facts->duration_ns), "observed_s",
			 json_of_seconds(timeline->observed_ns), "cpus", facts->cpus, "complete",
			 facts->complete, "trust", trust_names[timeline->trust.level], "kernel",
			 json_of_text(facts->kernel), "backend", json_of_text(facts->backend),
			 "facts", told, "dropped", "stacks", dropped_stacks, "events",
			 dropped_events, "events", "total", (json_int_t)facts->events, "switch",
			 (json_int_t)facts->switches, "lost", (json_int_t)facts->lost,
			 "lost_by_cpu", lost_by_cpu);
}

static json_t *thread_of(const struct result *result, uint32_t index)
{
	const struct timeline *timeline = result->graph->timeline;
	const struct thread *thread = &timeline->threads.items[index];
	uint32_t vertex = result->graph->vertex_of_thread[index];
	int32_t pid = timeline_pid_of(timeline, thread);
	return json_pack("{si so so so so sb so so so so so so so}", "tid", thread->tid, "host",
			 json_of_host_name(timeline, thread->host), "pid",
			 pid < 0 ? json_null() : json_integer(pid), "name",
			 json_of_text(thread->name), "vertex", json_of_vertex_id(vertex),
			 "in_scope", result->in_scope[vertex], "from_s",
			 json_of_seconds(thread->track.start_ns), "to_s",
			 json_of_seconds(thread->track.end_ns), "running_s",
			 json_of_seconds(thread->state_ns[STATE_RUNNING]), "runnable_s",
			 json_of_seconds(thread->state_ns[STATE_RUNNABLE]), "blocked_s",
			 json_of_seconds(thread->state_ns[STATE_BLOCKED]), "unknown_s",
			 json_of_seconds(thread->state_ns[STATE_UNKNOWN]), "interrupt_s",
			 json_of_seconds(thread->interrupt_ns));
}

static void add_device_figures(json_t *object, const struct source *device)
{
	json_object_set_new(object, "busy_s", json_of_seconds(device->busy_ns));
	json_object_set_new(object, "operations", json_integer((json_int_t)device->operations));
	json_object_set_new(object, "bytes", json_integer((json_int_t)device->bytes));
	if (device->kind != KIND_DISK)
		return;
	json_object_set_new(object, "queue_depth",
			    json_real(RATIO(device->in_flight_ns, device->busy_ns)));
	json_object_set_new(object, "latency_s",
			    json_real(RATIO(to_seconds(device->in_flight_ns), device->operations)));
}

static json_t *vertex_of(const struct graph *graph, uint32_t index)
{
	const struct vertex *vertex = graph_vertex(graph, index);
	json_t *object =
		json_pack("{so so ss so so so}", "id", json_of_vertex_id(index), "host",
			  json_of_host_name(graph->timeline, vertex->host), "kind",
			  kind_name(vertex->kind), "name", json_of_text(vertex->name), "label",
			  json_of_text(vertex->label), "title", json_of_text(vertex->title));
	if (vertex->kind == KIND_DISK || vertex->kind == KIND_NETWORK)
		add_device_figures(object, vertex->source);
	json_object_set_new(
		object, "tier",
		json_of_text(vertex->spans_hosts ? graph_tier_of(graph, index)->name : NULL));
	if (graph_wire_at(graph, index))
		json_object_update_new(object,
				       json_of_wire(graph->timeline, graph_wire_at(graph, index)));
	return object;
}

/* Naming the code of every process on the machine would take long, and nobody asked for it. */
static json_t *edge_of(const struct result *result, const struct edge *edge)
{
	json_t *object = json_of_edge(edge), *sites = json_array();
	if (result->in_scope[edge->from])
		VECTOR_EACH(part, &edge->parts)
			json_array_append_new(
				sites, json_of_edge_part(result->graph,
							 &result->graph->parts.items[*part]));
	json_object_set_new(object, "spin_s", json_of_seconds(edge->spin_ns));
	json_object_set_new(object, "sites", sites);
	return object;
}

static void write_graph(const struct result *result, FILE *out)
{
	const struct graph *graph = result->graph;
	struct json_list list = json_list_begin("threads", out);
	for (uint32_t i = 0; i < graph->timeline->threads.count; i++)
		if (graph->vertex_of_thread[i] != NO_INDEX)
			json_list_add(&list, thread_of(result, i));
	json_list_end(&list);

	list = json_list_begin("vertices", out);
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		json_list_add(&list, vertex_of(graph, i));
	json_list_end(&list);

	list = json_list_begin("edges", out);
	VECTOR_EACH(edge, &graph->edges)
		json_list_add(&list, edge_of(result, edge));
	json_list_end(&list);
}

struct error *write_json(const struct report *report, FILE *out)
{
	const struct result *result = report->result;
	fprintf(out, "{\"schema\": %d,\n \"recording\": ", SCHEMA);
	json_emit(recording_of(result->graph->timeline), out);

	json_write_hosts(result->graph->timeline, out);

	struct json_list list = json_list_begin("warnings", out);
	SCOPED(warnings_release) warning_vector warnings = words_warnings(result, NULL);
	VECTOR_EACH(warning, &warnings)
		json_list_add(&list, json_of_warning(warning->code, warning->message));
	json_list_end(&list);

	list = json_list_begin("findings", out);
	VECTOR_EACH(finding, &result->findings)
		json_list_add(&list, json_of_finding(result, finding));
	json_list_end(&list);

	list = json_list_begin("progress", out);
	VECTOR_EACH(rate, &result->progress)
		json_list_add(&list, json_pack("{so sI so}", "name", json_of_text(rate->name),
					       "count", (json_int_t)rate->count, "per_s",
					       json_of_rate(rate->per_second)));
	json_list_end(&list);
	json_write_services(result, out);
	write_graph(result, out);
	fputs("\n}\n", out);
	return NULL;
}
