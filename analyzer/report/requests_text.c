#include "analyzer/report/prose.h"
#include "analyzer/report/requests.h"
#include "analyzer/report/text.h"
#include "analyzer/report/text_tails.h"

static void write_place(const char *lead, char *place, FILE *out)
{
	if (place)
		prose_paragraph(out, "              ", "%s%s", lead, place);
	free(place);
}

static void write_leg(const struct graph *graph, const struct leg *leg, FILE *out)
{
	AUTO(free) char *time = text_format("%10s  ", show_duration(leg->limit.time_ns).text);
	AUTO(free) char *words = words_leg(graph, leg);
	prose_paragraph(out, time, "%s%s", leg->is_unread ? "unread: " : "", words);
	if (leg->waiting.wait)
		write_place("waiting: ", words_location(&leg->waiting.where), out);
	if (!leg_is_idle(leg))
		write_place(leg->waiting.wait ? "holder: " : "", words_place_of(&leg->limit), out);
}

/* Returns its number, counted from 1; or 0. */
static size_t earlier_of_same_stall(struct map *seen, const struct example *example, size_t number)
{
	size_t first =
		example->stall ? map_intern(seen, (uintptr_t)example->stall, number) : number;
	return first == number ? 0 : first;
}

static void write_examples(const struct slowest *slowest, FILE *out)
{
	SCOPED(map_release) struct map seen = { 0 };
	bool was_brief = false;
	VECTOR_EACH(example, &slowest->examples) {
		const struct request *request = example->journey.request;
		const struct endpoint *endpoint = example->service->endpoint;
		size_t number = example - slowest->examples.items + 1,
		       earlier = earlier_of_same_stall(&seen, example, number);
		AUTO(free) char *lead = text_format("%zu. ", number);
		AUTO(free) char *text = words_service(example->service);
		if (endpoint_is_marked(endpoint))
			text_append(&text, ", id %llu", (unsigned long long)request->id);
		if (earlier)
			text_append(&text, ", in the same stall as %zu", earlier);
		if (!earlier || !was_brief)
			fputc('\n', out);
		was_brief = earlier;
		prose_style(out, earlier ? STYLE_PLAIN : STYLE_STRONG);
		prose_paragraph(out, lead, "%s at %.3f s: %s",
				show_duration(request_ns(request)).text,
				to_seconds(request->arrived_ns), text);
		prose_style(out, STYLE_PLAIN);
		for (size_t i = 0; !earlier && i < example->legs.count; i++)
			write_leg(slowest->result->graph, &example->legs.items[i], out);
		if (!earlier && !example->legs.count)
			prose_paragraph(out, "   ", "The trace does not show what it waited for.");
	}
}

static const char *why_none(const struct slowest *slowest)
{
	const struct result *result = slowest->result;
	if (result->refusal)
		return "The trace allows no answer; 'whywait report' says why.";
	if (slowest->services.count)
		return "No request that was timed is that slow.";
	if (result->services->all.count)
		return "No program in the scope takes requests on that port; without --port, this "
		       "lists those that do.";
	if (!input_tells(result->graph->timeline->facts, FACT_SOCKET_DATA))
		return "The trace has neither socket events nor marked requests. Record with BPF, "
		       "or see the stalls in 'whywait report'.";
	return "No program in the scope answered a request on a TCP or Unix socket. To look at "
	       "all, add --all.";
}

void write_requests_text(const struct slowest *slowest, FILE *out)
{
	size_t grave = 0;
	SCOPED(warnings_release) warning_vector warnings = words_warnings(slowest->result, &grave);
	VECTOR_EACH(service, &slowest->services)
		write_service_line(*service, out);
	for (size_t i = 0; i < grave; i++)
		prose_paragraph(out, "Warning: ", "%s.", warnings.items[i].message);
	write_examples(slowest, out);
	if (!slowest->examples.count) {
		prose_paragraph(out, "", "%s", why_none(slowest));
	} else if (slowest->matching > slowest->examples.count) {
		fputc('\n', out);
		prose_paragraph(out, "", "These are the slowest %zu of %s. For more, add --top N.",
				slowest->examples.count, show_count(slowest->matching).text);
	}
	text_write_clocks(slowest->result->graph->timeline, out);
}
