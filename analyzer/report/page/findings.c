/* The findings in words, and the table of causes. */
#include "analyzer/report/page/data.h"

enum {
	MOST_FINDINGS = 12,
	MOST_CAUSES = 100,
};

json_t *page_sentences(const sentence_vector *sentences, size_t first, size_t end)
{
	json_t *list = json_array();
	for (size_t i = first; i < LESSER(end, sentences->count); i++)
		json_array_append_new(list, page_sentence(sentences->items[i]));
	return list;
}

static json_t *fix_of(const struct result *result, const struct finding *finding,
		      const struct fix *fix)
{
	return json_pack("{so so}", "text", page_words(words_fix(result, finding, fix)), "gain",
			 page_words(words_gain(fix)));
}

static json_t *finding_of(struct tables *tables, const struct result *result,
			  const struct finding *finding)
{
	size_t doubts = 0;
	SCOPED(sentences_release) sentence_vector notes = words_notes(result, finding, &doubts);
	SCOPED(sentences_release) sentence_vector places = words_places(finding);
	json_t *fixes = json_array();
	VECTOR_EACH(fix, &finding->fixes)
		json_array_append_new(fixes, fix_of(result, finding, fix));
	return json_pack(
		"{ss so so so so so so so sb so so}", "verdict", verdict_name(finding->verdict),
		"summary", page_words(words_summary(result, finding)), "places",
		page_sentences(&places, 0, SIZE_MAX), "doubts", page_sentences(&notes, 0, doubts),
		"notes", page_sentences(&notes, doubts, SIZE_MAX), "advice",
		page_words(words_advice(result, finding)), "outlook",
		page_words(words_outlook(result, finding)), "fixes", fixes, "phased",
		finding->phases > 1, "chain", page_words(words_chain(result->graph, finding)),
		"evidence", page_evidence(tables, result, finding));
}

json_t *page_findings(struct tables *tables, const struct result *result)
{
	json_t *findings = json_array();
	for (size_t i = 0; i < LESSER(result->findings.count, MOST_FINDINGS); i++)
		json_array_append_new(findings,
				      finding_of(tables, result, &result->findings.items[i]));
	return findings;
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
			 row->is_idle, "count", WIDE(row->count), "longest", WIDE(row->max_ns),
			 "open", row->max_is_open, "mean", WIDE(row->avg_ns), "total",
			 WIDE(row->total_ns), "wakers", wakers);
}

json_t *page_causes(const struct latency *latency)
{
	json_t *causes = json_array();
	for (size_t i = 0; i < LESSER(latency->rows.count, MOST_CAUSES); i++)
		json_array_append_new(causes, cause_of(&latency->rows.items[i]));
	return causes;
}
