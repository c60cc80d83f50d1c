#include <math.h>

#include "analyzer/report/diff.h"
#include "analyzer/report/prose.h"
#include "analyzer/report/words/tails.h"
#include "common/units.h"

/* Of the path, or of one thread's time. */
#define LEAST_CHANGE 0.02
enum {
	MOST_ROWS = 5,
	FIGURES_WIDTH = 24
};

static const char *const side_names[] = { "Before: ", "After:  " };

static void write_answer(const struct comparison *comparison, FILE *out)
{
	AUTO(free)
	char *throughput = words_throughput_change(comparison->yardstick, &comparison->throughput);
	prose_paragraph(out, "", "%s", throughput);
	for (size_t i = 1; i < LESSER(comparison->throughputs.count, MOST_ROWS); i++) {
		AUTO(free)
		char *other = words_throughput_change(YARDSTICK_PROGRESS,
						      &comparison->throughputs.items[i]);
		prose_paragraph(out, "", "%s", other);
	}
	for (size_t i = 0; i < LESSER(comparison->services.count, MOST_ROWS); i++) {
		AUTO(free) char *latency = words_latency_change(&comparison->services.items[i]);
		prose_paragraph(out, "", "%s", latency);
	}
	AUTO(free) char *summary = words_comparison(comparison);
	prose_paragraph(out, "", "%s", summary);
	fputc('\n', out);
}

static void write_side(const struct result *result, enum side side, FILE *out)
{
	const struct finding *finding = &result->findings.items[0];
	AUTO(free) char *subject = words_subject(result);
	AUTO(free) char *summary = words_summary(result, finding);
	AUTO(free) char *advice = words_advice(result, finding);
	prose_paragraph(out, side_names[side], "%s, %s, %s. %s", subject,
			show_duration(result->graph->timeline->observed_ns).text,
			verdict_name(finding->verdict), summary);
	const struct service *news = result->services->news;
	if (news) {
		SCOPED(tail_words_release)
		struct tail_words words = words_slow_cause(news, news->causes.items);
		prose_paragraph(out, "        ", "%s", words.summary);
	}
	size_t grave = 0;
	SCOPED(warnings_release) warning_vector warnings = words_warnings(result, &grave);
	for (size_t i = 0; i < grave; i++)
		prose_paragraph(out, "        Warning: ", "%s.", warnings.items[i].message);
	if (result->refusal == REFUSAL_UNUSABLE)
		prose_paragraph(out, "        Next: ", "%s", advice);
}

struct table {
	FILE *out;
	const char *title;
	bool in_percent;
	size_t rows;
};

static void write_row(struct table *table, const double *values, char *name)
{
	AUTO(free) char *owned = name;
	if (table->rows == MOST_ROWS || fabs(values[AFTER] - values[BEFORE]) < LEAST_CHANGE)
		return;
	size_t name_width = prose_width(table->out) - FIGURES_WIDTH;
	if (!table->rows++) {
		fputc('\n', table->out);
		prose_column(table->out, name_width + 2, "%s", table->title);
		fputs("  before   after\n", table->out);
	}
	fputs("  ", table->out);
	prose_column(table->out, name_width, "%s", owned);
	if (table->in_percent)
		fprintf(table->out, "%7.0f%%%7.0f%%\n", 100 * values[BEFORE], 100 * values[AFTER]);
	else
		fprintf(table->out, "%8.2f%8.2f\n", values[BEFORE], values[AFTER]);
}

void write_diff_text(const struct comparison *comparison, FILE *out)
{
	write_answer(comparison, out);
	for (enum side side = BEFORE; side < SIDES; side++)
		write_side(comparison->results[side], side, out);
	if (comparison->results[BEFORE]->refusal == REFUSAL_UNUSABLE ||
	    comparison->results[AFTER]->refusal == REFUSAL_UNUSABLE)
		return;
	struct table path = { out, "Share of the critical path", true, 0 };
	VECTOR_EACH(change, &comparison->limits) {
		AUTO(free) char *words = words_limit(change->graph, change->limit);
		write_row(&path, change->share, text_format("%s %s", change->group, words));
	}
	struct table waits = { out, "Threads waiting, on average", false, 0 };
	VECTOR_EACH(change, &comparison->waits)
		write_row(&waits, change->waiting,
			  text_format("%s -> %s", change->from, change->to));
	struct table cpus = { out, "CPUs used", false, 0 };
	VECTOR_EACH(change, &comparison->groups)
		write_row(&cpus, change->running,
			  text_format("%s%s", change->name,
				      !change->threads[BEFORE]  ? " (new)"
				      : !change->threads[AFTER] ? " (gone)"
								: ""));
	if (!path.rows && !waits.rows && !cpus.rows)
		fputs("\nNo share of the path, or of a thread's time, moved by 2% or more.\n", out);
}
