#include <ctype.h>

#include "analyzer/diagnose/wording.h"
#include "analyzer/output/formats.h"
#include "analyzer/output/prose.h"
#include "common/units.h"

enum {
	MOST_FINDINGS = 5,
	MOST_WAITS = 3,
	MOST_LIMITS = 5,
	MOST_NAMES = 6,
	WAIT_COLUMN = 48,
	LIMIT_COLUMN = 72,
};

static void write_heading(const struct result *result, FILE *out)
{
	const struct timeline *timeline = result->graph->timeline;
	const struct input_facts *facts = timeline->facts;
	int64_t window_ns = timeline->to_ns - timeline->from_ns;
	AUTO(free) char *length = text_copy(show_duration(window_ns).text);
	if (window_ns < facts->duration_ns)
		text_append(&length, " from %.2f s", to_seconds(timeline->from_ns));
	if (window_ns - timeline->observed_ns > window_ns / 100)
		text_append(&length, " (%s seen)", show_duration(timeline->observed_ns).text);
	prose_paragraph(
		out, "", "%s      %s, %u CPU%s %.0f%% busy, %s event%s lost", result->subject,
		length, facts->cpus, plural(facts->cpus),
		100 * RATIO(timeline->cpu_busy_ns, (double)timeline->observed_ns * facts->cpus),
		facts->lost ? show_count(facts->lost).text : "no", plural(facts->lost));
}

static void write_knot(const struct graph *graph, const struct finding *finding, FILE *out)
{
	AUTO(free) char *names = NULL;
	if (finding->knot_is_cycle && finding->knot.count <= MOST_NAMES) {
		VECTOR_EACH(vertex, &finding->knot)
			text_append(&names, "%s -> ", graph_vertex(graph, *vertex)->label);
		text_append(&names, "%s", graph_vertex(graph, finding->knot.items[0])->label);
	} else {
		names = wording_list(graph, &finding->knot, MOST_NAMES);
	}
	prose_paragraph(out, finding->knot_is_sink ? "   sink  " : "   knot  ", "%s", names);
}

static void write_wait(const struct graph *graph, const struct edge *edge, FILE *out)
{
	fputs("   wait  ", out);
	prose_column(out, WAIT_COLUMN, "%s -> %s", graph_vertex(graph, edge->from)->label,
		     graph_vertex(graph, edge->to)->label);
	fprintf(out, " %8s ", show_duration(edge->wait_ns).text);
	if (edge->idle_ns == edge->wait_ns)
		fputs("idle\n", out);
	else
		fprintf(out, "in %s wait%s\n", show_count(edge->count).text, plural(edge->count));
}

static void write_limit(const struct graph *graph, const struct finding *finding,
			const struct limit *limit, FILE *out)
{
	AUTO(free)
	char *text = text_format("%s %s", graph_vertex(graph, limit->vertex)->label, limit->words);
	bool is_operation = limit->resource != RESOURCE_CPU && limit->resource != RESOURCE_RUNQUEUE;
	double rate = RATIO(limit->count, to_seconds(finding->to_ns - finding->from_ns));
	if (is_operation && rate >= 2)
		text_append(&text, " (%s/s, %s each)", show_count((uint64_t)(rate + 0.5)).text,
			    show_duration(limit->time_ns / (int64_t)limit->count).text);
	fputs("     ", out);
	prose_column(out, LIMIT_COLUMN, "%s", text);
	fprintf(out, " %4.0f%%\n", 100 * limit->share);
}

static void write_evidence(const struct graph *graph, const struct finding *finding, FILE *out)
{
	if (finding->knot.count)
		write_knot(graph, finding, out);
	for (size_t i = 0; i < LESSER(finding->waits.count, MOST_WAITS); i++)
		write_wait(graph, &graph->edges.items[finding->waits.items[i]], out);
	if (finding->limits.count)
		fprintf(out, "\n   %-*s share\n", LIMIT_COLUMN + 2,
			"The critical path is spent with");
	for (size_t i = 0; i < LESSER(finding->limits.count, MOST_LIMITS); i++)
		write_limit(graph, finding, &finding->limits.items[i], out);
	if (finding->notes.count || finding->advice)
		fputc('\n', out);
	VECTOR_EACH(note, &finding->notes)
		prose_paragraph(out, "   ", "%s", *note);
	if (finding->advice)
		prose_paragraph(out, "   Next: ", "%s", finding->advice);
}

static void write_finding(const struct result *result, size_t index, FILE *out)
{
	const struct finding *finding = &result->findings.items[index];
	AUTO(free) char *verdict = text_copy(verdict_name(finding->verdict));
	for (char *letter = verdict; *letter; letter++)
		*letter = (char)toupper(*letter);
	AUTO(free) char *number = text_format("%zu. ", index + 1);
	fputc('\n', out);
	prose_paragraph(out, number, "%s: %s", verdict, finding->summary);
	if (index == 0)
		write_evidence(result->graph, finding, out);
}

static void write_closing(const struct result *result, FILE *out)
{
	size_t count = result->findings.count;
	if (count > 1 || result->idle.count)
		fputc('\n', out);
	if (count > MOST_FINDINGS)
		fprintf(out, "%zu more findings are in --format json.\n", count - MOST_FINDINGS);
	if (count > 1)
		prose_paragraph(out, "",
				"These groups of threads work apart, and a trace cannot tell which "
				"matters to "
				"you: the most active is first. For another, add --focus NAME.");
	AUTO(free) char *names = wording_list(result->graph, &result->idle, 3);
	if (result->idle.count)
		prose_paragraph(out, "Set aside: ",
				"%s idle thread%s (%s; %s of waiting that holds nobody up).",
				show_count(result->idle_threads).text, plural(result->idle_threads),
				names, show_duration(result->idle_wait_ns).text);
}

void write_text(const struct result *result, FILE *out)
{
	write_heading(result, out);
	VECTOR_EACH(warning, &result->warnings)
		prose_paragraph(out, "Warning: ", "%s.", warning->message);
	for (size_t i = 0; i < LESSER(result->findings.count, MOST_FINDINGS); i++)
		write_finding(result, i, out);
	write_closing(result, out);
}
