#include "analyzer/report/page/data.h"
#include "analyzer/report/words/tails.h"
#include "common/units.h"

enum {
	LONGEST_NAME = 160,
	LONGEST_SENTENCE = 1200,
	MOST_FINDINGS = 12,
	MOST_LIMITS = 8,
	MOST_CAUSES = 100,
};

static json_t *cut_to(const char *text, size_t longest)
{
	if (!text)
		return json_null();
	AUTO(free) char *printable = text_printable(text);
	if (strlen(printable) <= longest)
		return json_string(printable);
	size_t length = longest;
	while ((printable[length] & 0xc0) == 0x80)
		length--;
	return json_sprintf("%.*s...", (int)length, printable);
}

json_t *page_name(const char *text)
{
	return cut_to(text, LONGEST_NAME);
}

json_t *page_sentence(const char *text)
{
	return cut_to(text, LONGEST_SENTENCE);
}

json_t *page_words(char *text)
{
	AUTO(free) char *owned = text;
	return page_sentence(owned);
}

static json_t *limit_of(const struct graph *graph, const struct limit *limit)
{
	json_t *hot = json_array();
	VECTOR_EACH(function, &limit->hot)
		json_array_append_new(hot, json_pack("{so sf}", "name", page_name(function->name),
						     "share", function->share));
	return json_pack(
		"{so so sf so sf sb sI so so so}", "group",
		page_name(label_of(graph, limit->item.vertex)), "words",
		page_words(words_limit(graph, limit)), "share", limit->share, "gain",
		limit->prediction.withheld ? json_null() : json_real(limit->prediction.gain),
		"rate", limit_rate(limit), "calls", limit->call_rate > 0, "each",
		(json_int_t)limit_each_ns(limit), "object", page_words(words_object(&limit->where)),
		"trail", page_words(words_trail(&limit->where, TRAIL_FRAMES)), "hot", hot);
}

static json_t *fixes_of(const struct result *result, const struct finding *finding)
{
	json_t *fixes = json_array();
	VECTOR_EACH(fix, &finding->fixes)
		json_array_append_new(fixes, json_pack("{so so}", "text",
						       page_words(words_fix(result, finding, fix)),
						       "gain", page_words(words_gain(fix))));
	return fixes;
}

static json_t *finding_of(const struct result *result, const struct finding *finding)
{
	const struct graph *graph = result->graph;
	SCOPED(sentences_release) sentence_vector sentences = words_notes(result, finding, NULL);
	json_t *limits = json_array(), *notes = json_array();
	for (size_t i = 0; i < LESSER(finding->limits.count, MOST_LIMITS); i++)
		json_array_append_new(limits, limit_of(graph, &finding->limits.items[i]));
	VECTOR_EACH(note, &sentences)
		json_array_append_new(notes, page_sentence(*note));
	return json_pack("{ss so so so so so so so so sf sf}", "verdict",
			 verdict_name(finding->verdict), "summary",
			 page_words(words_summary(result, finding)), "limits", limits, "notes",
			 notes, "advice", page_words(words_advice(result, finding)), "outlook",
			 page_words(words_outlook(result, finding)), "fixes",
			 fixes_of(result, finding), "place", page_words(words_place(finding)),
			 "chain", page_words(words_chain(graph, finding)), "sampled",
			 RATIO(finding->evidence.sampled_ns, finding->waited_ns), "inferred",
			 RATIO(finding->evidence.inferred_ns, finding->waited_ns));
}

json_t *page_findings(const struct result *result)
{
	json_t *findings = json_array();
	for (size_t i = 0; i < LESSER(result->findings.count, MOST_FINDINGS); i++)
		json_array_append_new(findings, finding_of(result, &result->findings.items[i]));
	return findings;
}

static json_t *slow_causes_of(const struct service *service)
{
	json_t *causes = json_array();
	for (size_t i = 0; i < service->tail.reported; i++) {
		SCOPED(tail_words_release)
		struct tail_words words = words_slow_cause(service, &service->causes.items[i]);
		json_t *places = json_array();
		VECTOR_EACH(place, &words.places)
			json_array_append_new(places, page_sentence(*place));
		json_array_append_new(causes,
				      json_pack("{ss so so so}", "title", words_tail_title(service),
						"summary", page_sentence(words.summary), "places",
						places, "advice", page_sentence(words.advice)));
	}
	return causes;
}

json_t *page_services(const struct services *services)
{
	json_t *list = json_array();
	for (size_t i = 0; i < LESSER(services->all.count, MOST_FINDINGS); i++) {
		const struct service *service = &services->all.items[i];
		json_array_append_new(
			list, json_pack("{so so so so}", "name", page_words(words_service(service)),
					"latencies", page_words(words_latencies(service)), "note",
					page_words(words_service_note(service)), "causes",
					slow_causes_of(service)));
	}
	if (services->news == &services->stalled)
		json_array_insert_new(list, 0,
				      json_pack("{sn sn sn so}", "name", "latencies", "note",
						"causes", slow_causes_of(services->news)));
	return json_pack("{sb so}", "lead", services->leads, "all", list);
}

static json_t *cause_of(const struct latency_row *row)
{
	json_t *wakers = json_array();
	ARRAY_EACH(waker, row->wakers)
		if (waker->label)
			json_array_append_new(wakers,
					      json_pack("{so sf}", "name", page_name(waker->label),
							"share", waker->share));
	return json_pack("{so sb sI sI sb sI sI so}", "cause", page_name(row->cause), "idle",
			 row->is_idle, "count", (json_int_t)row->count, "longest",
			 (json_int_t)row->max_ns, "open", row->max_is_open, "mean",
			 (json_int_t)row->avg_ns, "total", (json_int_t)row->total_ns, "wakers",
			 wakers);
}

json_t *page_causes(const struct latency *latency)
{
	json_t *causes = json_array();
	for (size_t i = 0; i < LESSER(latency->rows.count, MOST_CAUSES); i++)
		json_array_append_new(causes, cause_of(&latency->rows.items[i]));
	return causes;
}
