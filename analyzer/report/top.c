#include "analyzer/report/top.h"

#include <ctype.h>
#include <time.h>

#include "analyzer/report/latency.h"
#include "analyzer/report/prose.h"
#include "common/units.h"

#define PROCESS_TITLE "Process"
enum {
	PROCESS_TABLE_WIDTH = 66 /* Too narrow for a column of wakers. */
};

static char *describe_window(const struct result *result)
{
	const struct timeline *timeline = result->graph->timeline;
	uint32_t cpus = timeline->facts->cpus;
	AUTO(free) char *subject = words_subject(result);
	return text_format(
		"%s, %u CPU%s %.0f%% busy  %s",
		show_duration(timeline->to_ns - timeline->from_ns).text, cpus, plural(cpus),
		100 * RATIO(timeline->cpu_busy_ns, (double)timeline->observed_ns * cpus), subject);
}

struct top_view *top_view_make(const struct result *result, struct latency *latency)
{
	const struct finding *finding = &result->findings.items[0];
	struct top_view *view = NEW(struct top_view);
	view->latency = latency;
	view->heading = describe_window(result);
	AUTO(free) char *summary = words_summary(result, finding);
	view->bottleneck = text_format("%s: %s", verdict_name(finding->verdict), summary);
	for (char *letter = view->bottleneck; *letter != ':'; letter++)
		*letter = (char)toupper(*letter);
	if (finding->limits.count) {
		const struct limit *limit = &finding->limits.items[0];
		AUTO(free) char *words = words_limit(result->graph, limit);
		view->limit = text_format("%.0f%% of the critical path: %s %s", 100 * limit->share,
					  label_of(result->graph, limit->item.vertex), words);
	}
	view->warnings = words_warnings(result, NULL);
	words_add_latency_warnings(latency, &view->warnings);
	return view;
}

struct top_view *top_view_of_trouble(const char *message)
{
	struct top_view *view = NEW(struct top_view);
	view->latency = NEW(struct latency);
	view->heading = text_copy("");
	view->bottleneck = text_format("Nothing to show: %s.", message);
	return view;
}

void top_view_free(struct top_view *view)
{
	if (!view)
		return;
	latency_free(view->latency);
	warnings_release(&view->warnings);
	free(view->heading);
	free(view->bottleneck);
	free(view->limit);
	free(view);
}

void top_view_stamp(struct top_view *view, uint64_t skipped)
{
	struct tm now = { 0 };
	localtime_r(&(time_t){ time(NULL) }, &now);
	AUTO(free) char *rest = view->heading;
	view->heading = text_format("whywait top  %02d:%02d:%02d  %s", now.tm_hour, now.tm_min,
				    now.tm_sec, rest);
	if (skipped)
		warnings_add(&view->warnings, "skipped_windows",
			     "skipped %s window%s to keep up; a longer --interval may help",
			     show_count(skipped).text, plural(skipped));
}

void write_top_text(const struct top_view *view, FILE *out)
{
	prose_paragraph(out, "", "%s", view->heading);
	prose_paragraph(out, "", "%s", view->bottleneck);
	if (view->limit)
		prose_paragraph(out, "", "%s", view->limit);
	VECTOR_EACH(warning, &view->warnings)
		prose_paragraph(out, "Warning: ", "%s.", warning->message);
	fputc('\n', out);
	if (!view->latency->rows.count)
		return;
	write_latency_rows(&view->latency->rows, prose_width(out), out);
	fputc('\n', out);
}

void write_top_processes(const struct latency *latency, size_t width, FILE *out)
{
	SCOPED(names_release) struct names labels = { 0 };
	SCOPED(vector_release) latency_row_vector rows = { 0 };
	VECTOR_EACH(process, &latency->processes) {
		AUTO(free) char *label = text_format("%d %s", process->pid, process->name);
		VECTOR_PUSH(&rows, process->overall);
		VECTOR_LAST(&rows)->cause = names_keep(&labels, span_of(label));
	}
	AUTO(free) char *table = NULL;
	size_t size;
	FILE *memory = memory_require(open_memstream(&table, &size));
	write_latency_rows(&rows, LESSER(width, PROCESS_TABLE_WIDTH), memory);
	fclose(memory);
	/* The same columns, under another first title. */
	if (size > strlen(PROCESS_TITLE))
		fprintf(out, PROCESS_TITLE "%s", table + strlen(PROCESS_TITLE));
}
