/* Each service's latencies and slow causes, and the waterfalls of its slow requests. */
#include <math.h>

#include "analyzer/report/page/data.h"
#include "analyzer/report/pictures/latencies.h"
#include "analyzer/report/words/tails.h"

/* A burst's times are in these parts of its request. */
enum {
	PARTS = 1000
};

static json_t *plot_of(const struct tail *tail)
{
	struct latency_plot plot;
	latency_plot_fill(&plot, tail);
	json_t *bars = json_array(), *columns = json_array();
	ARRAY_EACH(count, plot.bars)
		page_add_number(bars, (int64_t)*count);
	for (const struct latency_column *column = plot.columns;
	     column < plot.columns + plot.column_count; column++)
		json_array_append_new(columns,
				      json_pack("[IIII]", WIDE(column->count), WIDE(column->p50_ns),
						WIDE(column->p99_ns), WIDE(column->max_ns)));
	return json_pack("{sI sI so sI sI so sI sI}", "least", WIDE(plot.least_ns), "most",
			 WIDE(plot.most_ns), "bars", bars, "from",
			 WIDE(tail->graph->timeline->from_ns), "column", WIDE(plot.column_ns),
			 "columns", columns, "p50", WIDE(tail->p50_ns), "p99", WIDE(tail->p99_ns));
}

static json_t *cause_of(struct tables *tables, const struct service *service,
			const struct slow_cause *cause)
{
	SCOPED(tail_words_release) struct tail_words words = words_slow_cause(service, cause);
	return json_pack("{ss so so so si si}", "title", words_tail_title(service), "summary",
			 page_sentence(words.summary), "places",
			 page_sentences(&words.places, 0, SIZE_MAX), "advice",
			 page_sentence(words.advice), "waiting",
			 tables_stack(tables, cause->waiting.where.frames), "holder",
			 tables_stack(tables, cause->limits.items[0].where.frames));
}

static json_t *service_of(struct tables *tables, const struct service *service)
{
	json_t *causes = json_array();
	for (size_t i = 0; i < service->tail.reported; i++)
		json_array_append_new(causes, cause_of(tables, service, &service->causes.items[i]));
	bool has_requests = service->endpoint;
	return json_pack(
		"{so so so so so sI}", "name",
		page_words(has_requests ? words_service(service) : NULL), "latencies",
		page_words(has_requests ? words_latencies(service) : NULL), "note",
		page_words(has_requests ? words_service_note(service) : NULL), "causes", causes,
		"plot", has_requests && service->tail.count ? plot_of(&service->tail) : json_null(),
		"slow", WIDE(service->tail.slow.count));
}

json_t *page_services(struct tables *tables, const struct slowest *slowest)
{
	const struct services *services = slowest->result->services;
	json_t *list = json_array();
	size_t more = services->all.count;
	VECTOR_EACH(service, &slowest->services) {
		json_array_append_new(list, service_of(tables, *service));
		more -= (*service)->endpoint != NULL;
	}
	return json_pack("{sb so sI}", "lead", services->leads, "all", list, "more", WIDE(more));
}

static json_t *bursts_of(const struct leg *leg, const struct request *request)
{
	double parts_a_ns = RATIO(PARTS, request_ns(request));
	json_t *numbers = json_array();
	VECTOR_EACH(burst, &leg->bursts) {
		int64_t times_ns[] = { burst->time.start_ns - request->arrived_ns,
				       interval_ns(burst->time), burst->busy_ns };
		ARRAY_EACH(time_ns, times_ns)
			page_add_number(numbers, llround(parts_a_ns * (double)*time_ns));
	}
	return numbers;
}

static void add_link(struct tables *tables, char *group, const frame_vector *frames, json_t *chain)
{
	json_array_append_new(chain, json_pack("[ii]", tables_words(tables, group),
					       tables_stack(tables, frames)));
}

static json_t *chain_of(struct tables *tables, const struct graph *graph, const struct leg *leg)
{
	json_t *chain = json_array();
	const struct waiting *links[] = { &leg->waiting, &leg->between };
	ARRAY_EACH(link, links)
		if ((*link)->wait)
			add_link(tables, text_copy(label_of(graph, (*link)->wait->group)),
				 (*link)->where.frames, chain);
	add_link(tables, words_leg_holder(graph, leg), leg->limit.where.frames, chain);
	return chain;
}

static json_t *leg_of(struct tables *tables, const struct graph *graph, const struct leg *leg,
		      const struct request *request)
{
	const struct limit *limit = &leg->limit;
	const char *look = graph_wire_at(graph, limit->item.on)   ? "wire"
			   : limit->item.resource == RESOURCE_CPU ? "running"
			   : limit->item.resource < RESOURCE_DISK ? "runnable"
								  : "blocked";
	int32_t tid =
		leg->thread == NO_INDEX ? -1 : graph->timeline->threads.items[leg->thread].tid;
	return json_pack("[i i i s b I i o o]", tables_words(tables, words_leg_holder(graph, leg)),
			 tid, tables_words(tables, words_leg(graph, leg)), look, leg->is_unread,
			 WIDE(limit->time_ns), tables_words(tables, words_place_of(limit)),
			 chain_of(tables, graph, leg), bursts_of(leg, request));
}

static json_t *request_of(struct tables *tables, const struct slowest *slowest,
			  const struct example *example)
{
	const struct graph *graph = slowest->result->graph;
	const struct request *request = example->journey.request;
	const struct endpoint *endpoint = example->service->endpoint;
	json_t *legs = json_array();
	VECTOR_EACH(leg, &example->legs)
		json_array_append_new(legs, leg_of(tables, graph, leg, request));
	return json_pack("{sI sI sI sI so sb si so}", "service",
			 WIDE(slowest_service_index(slowest, example)), "from",
			 WIDE(request->arrived_ns), "time", WIDE(request_ns(request)), "unread",
			 WIDE(request->read_ns - request->arrived_ns), "id",
			 endpoint && endpoint_is_marked(endpoint)
				 ? json_sprintf("%llu", (unsigned long long)request->id)
				 : json_null(),
			 "slow", example->stall != NULL, "cause",
			 example->stall ? (int)example->stall->cause : -1, "legs", legs);
}

json_t *page_requests(struct tables *tables, const struct slowest *slowest)
{
	json_t *list = json_array();
	VECTOR_EACH(example, &slowest->examples)
		json_array_append_new(list, request_of(tables, slowest, example));
	return list;
}
