#include "analyzer/report/page/data.h"
#include "analyzer/report/text.h"
#include "analyzer/report/words/hosts.h"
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

/* The tables fill up in this order, so what matters most is sure of its stacks. */
static void add_pictures(const struct report *report, json_t *data)
{
	const struct result *result = report->result;
	SCOPED(drawing_release) struct drawing drawing = drawing_choose(result);
	SCOPED(tables_release) struct tables tables = { 0 };
	json_object_set_new(data, "findings", page_findings(&tables, result));
	json_object_set_new(data, "services", page_services(&tables, report->slowest));
	json_object_set_new(data, "graph", page_graph(&tables, &drawing));
	json_object_set_new(data, "requests", page_requests(&tables, report->slowest));
	json_object_set_new(data, "chart", page_chart(&tables, &drawing, report->slowest));
	json_t *path = page_flame(&tables, result, PROFILE_PATH);
	json_object_set_new(data, "flames",
			    json_pack("[oo]", path, page_flame(&tables, result, PROFILE_WAITS)));
	json_object_set_new(data, "tables", tables_to_json(&tables));
}

static json_t *data_of(const struct report *report)
{
	const struct result *result = report->result;
	const struct timeline *timeline = result->graph->timeline;
	json_t *data = memory_require(json_pack(
		"{ss so so so so so so sI sI sI so}", "version", WHYWAIT_VERSION, "subject",
		page_words(words_subject(result)), "conditions",
		page_words(text_of_conditions(timeline)), "throughput",
		page_words(words_throughput(result->findings.items)), "kernel",
		page_name(timeline->facts->kernel), "clocks", page_words(words_clocks(timeline)),
		"warnings", warnings_of(report), "finding_count", WIDE(result->findings.count),
		"flow_count", WIDE(result->flow_count), "idle_threads", WIDE(result->idle_threads),
		"causes", page_causes(report->latency)));
	add_pictures(report, data);
	return data;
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
