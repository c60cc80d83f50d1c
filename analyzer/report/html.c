#include "analyzer/report/page/data.h"
#include "analyzer/report/text.h"
#include "common/units.h"
#include <analyzer/page_files.h>

static json_t *warnings_of(const struct report *report)
{
	size_t grave = 0;
	SCOPED(warnings_release) warning_vector warnings = words_warnings(report->result, &grave);
	words_add_latency_warnings(report->latency, &warnings);
	json_t *list = json_array();
	for (size_t i = 0; i < warnings.count; i++)
		json_array_append_new(list, json_pack("{so sb}", "message",
						      page_sentence(warnings.items[i].message),
						      "grave", i < grave));
	return list;
}

static json_t *data_of(const struct report *report)
{
	const struct result *result = report->result;
	SCOPED(drawing_release) struct drawing drawing = drawing_choose(result);
	AUTO(free) char *conditions = text_of_conditions(result->graph->timeline);
	json_t *warnings = warnings_of(report);
	return json_pack(
		"{ss so ss so so so sI sI sI so so s[oo] so so}", "version", WHYWAIT_VERSION,
		"subject", page_words(words_subject(result)), "conditions", conditions, "kernel",
		page_name(result->graph->timeline->facts->kernel), "warnings", warnings, "findings",
		page_findings(result), "finding_count", (json_int_t)result->findings.count,
		"flow_count", (json_int_t)result->flow_count, "idle_threads",
		(json_int_t)result->idle_threads, "graph", page_graph(&drawing), "chart",
		page_chart(&drawing), "flames", page_flame(result, PROFILE_PATH),
		page_flame(result, PROFILE_WAITS), "causes", page_causes(report->latency),
		"services", page_services(result->services));
}

/* Only a '<' can end a script element early, and in JSON it stands only within strings. */
static void write_data(json_t *data, FILE *out)
{
	AUTO(free)
	char *text = memory_require(
		json_dumps(memory_require(data), JSON_COMPACT | JSON_REAL_PRECISION(5)));
	json_decref(data);
	for (const char *at = text; *at; at++) {
		if (*at == '<')
			fputs("\\u003c", out);
		else
			fputc(*at, out);
	}
}

struct error *write_html(const struct report *report, FILE *out)
{
	fprintf(out, "%s<style>\n%s</style>\n%s", page_head, page_style, page_body);
	fputs("<script id=\"data\" type=\"application/json\">", out);
	write_data(data_of(report), out);
	fprintf(out, "</script>\n<script>\n'use strict';\n%s</script>\n</html>\n", page_script);
	return NULL;
}
