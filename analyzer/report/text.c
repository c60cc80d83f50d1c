#include "analyzer/report/text.h"

#include <ctype.h>
#include <math.h>

#include "analyzer/report/formats.h"
#include "analyzer/report/prose.h"
#include "analyzer/report/text_stacks.h"
#include "common/units.h"

enum {
	MOST_FINDINGS = 5,
	MOST_WAITS = 3,
	MOST_LIMITS = 5,
	MOST_NAMES = 6,
	MOST_HOT = 4,
	LIMITS_WITH_CODE = 3,
	/* What a line takes besides its words. */
	WAIT_FIGURES_WIDTH = 38,
	LIMIT_FIGURES_WIDTH = 24,
	/* With less, the words of a line go above its figures. */
	LEAST_WORDS_WIDTH = 30,
	BAR_WIDTH = 10,
};

char *text_of_conditions(const struct timeline *timeline)
{
	const struct input_facts *facts = timeline->facts;
	int64_t window_ns = timeline->to_ns - timeline->from_ns;
	AUTO(free) char *length = text_copy(show_duration(window_ns).text);
	if (window_ns < facts->duration_ns)
		text_append(&length, " from %.2f s", to_seconds(timeline->from_ns));
	if (window_ns - timeline->observed_ns > window_ns / 100)
		text_append(&length, " (%s seen)", show_duration(timeline->observed_ns).text);
	if (timeline->trust.level == TRUST_UNUSABLE || !facts->switches)
		return text_format("%s, %u CPU%s", length, facts->cpus, plural(facts->cpus));
	return text_format(
		"%s, %u CPU%s %.0f%% busy, %s event%s lost", length, facts->cpus,
		plural(facts->cpus),
		100 * RATIO(timeline->cpu_busy_ns, (double)timeline->observed_ns * facts->cpus),
		facts->lost ? show_count(facts->lost).text : "no", plural(facts->lost));
}

/* Leaves the line where its figures begin. */
static void write_words(const char *lead, const char *words, size_t figures_width, FILE *out)
{
	size_t room = prose_width(out) - figures_width;
	if (room >= LEAST_WORDS_WIDTH) {
		fputs(lead, out);
		prose_column(out, room, "%s", words);
	} else {
		prose_paragraph(out, lead, "%s", words);
		fprintf(out, "%*s", (int)(strlen(lead) + room), "");
	}
}

static size_t limit_figures_width(FILE *out)
{
	return LIMIT_FIGURES_WIDTH + (prose_is_terminal(out) ? BAR_WIDTH + 1 : 0);
}

/* In ASCII, which every terminal and locale can show. */
static void write_bar(double share, FILE *out)
{
	long filled = lround(share * BAR_WIDTH);
	fputc(' ', out);
	for (long i = 0; i < BAR_WIDTH; i++) {
		if (i == 0 || i == filled)
			prose_style(out, i < filled ? STYLE_LIMIT : STYLE_FAINT);
		fputc(i < filled ? '#' : '.', out);
	}
	prose_style(out, STYLE_PLAIN);
}

static void write_knot(const struct graph *graph, const struct finding *finding, FILE *out)
{
	AUTO(free) char *names = NULL;
	if (finding->knot_is_cycle && finding->knot.count <= MOST_NAMES) {
		VECTOR_EACH(vertex, &finding->knot)
			text_append(&names, "%s -> ", graph_vertex(graph, *vertex)->label);
		text_append(&names, "%s", graph_vertex(graph, finding->knot.items[0])->label);
	} else {
		names = words_list(graph, &finding->knot, MOST_NAMES);
	}
	prose_paragraph(out, finding->knot_is_sink ? "   sink  " : "   knot  ", "%s", names);
}

static void write_trail(const char *lead, const struct location *where, FILE *out)
{
	AUTO(free) char *trail = words_trail(where, TRAIL_FRAMES);
	if (trail)
		prose_line(out, 0, "%s %s", lead, trail);
}

static void write_wait(const struct graph *graph, const struct wait *wait, bool with_trail,
		       FILE *out)
{
	const struct edge *edge = wait->edge;
	AUTO(free) char *call = words_call(&wait->where);
	AUTO(free)
	char *words =
		text_format("%s -> %s%s%s", graph_vertex(graph, edge->from)->label,
			    graph_vertex(graph, edge->to)->label, call ? ", in " : "", call ?: "");
	write_words("   wait  ", words, WAIT_FIGURES_WIDTH, out);
	fprintf(out, " %8s ", show_duration(wait->wait_ns).text);
	if (edge->idle_ns == wait->wait_ns)
		fputs("idle\n", out);
	else
		fprintf(out, "in %s %s%s\n", show_count(wait->count).text,
			2 * edge->spin_ns > edge->wait_ns ? "spin" : "wait", plural(wait->count));
	if (!with_trail)
		return;
	write_trail("           at", &wait->where, out);
	write_trail("           woken from", &wait->waker, out);
}

static void write_code(const struct limit *limit, FILE *out)
{
	AUTO(free) char *text = NULL;
	for (size_t i = 0; i < LESSER(limit->hot.count, MOST_HOT); i++) {
		const struct hot_function *hot = &limit->hot.items[i];
		text_append(&text, "%s%s%s %.0f%%", i ? ", " : "", hot->name,
			    hot->in_kernel ? " (kernel)" : "", 100 * hot->share);
	}
	AUTO(free) char *object = words_object(&limit->where);
	AUTO(free) char *lead = text_format("       %s%sat", object ?: "", object ? ", " : "");
	if (text)
		prose_line(out, 0, "       hot: %s", text);
	else
		write_trail(lead, &limit->where, out);
}

static void write_counts(const struct graph *graph, const struct finding *finding, FILE *out)
{
	AUTO(free) char *text = NULL;
	VECTOR_EACH(count, &finding->counts) {
		const struct counter_total *total = &count->total;
		if (!text || count[-1].vertex != count->vertex)
			text_append(&text, "%s%s:", text ? "; " : "",
				    graph_vertex(graph, count->vertex)->label);
		else
			text_append(&text, ",");
		text_append(&text, " %s %s (counted %.0f%% of the time)",
			    counter_name(count->counter),
			    total->is_known ? show_count(total->value).text : "unknown",
			    100 * RATIO(total->running_ns, total->enabled_ns));
	}
	if (text)
		prose_paragraph(out, "   Counters: ", "%s.", text);
}

static void write_limit(const struct graph *graph, const struct limit *limit, FILE *out)
{
	AUTO(free) char *words = words_limit(graph, limit);
	AUTO(free) char *text = text_format("%s %s", label_of(graph, limit->item.vertex), words);
	if (limit_rate(limit) >= 0.5)
		text_append(&text, " (%s%s/s, %s each)",
			    show_count((uint64_t)lround(limit_rate(limit))).text,
			    limit->call_rate ? "" : " waits",
			    show_duration(limit_each_ns(limit)).text);
	write_words("     ", text, limit_figures_width(out), out);
	if (prose_is_terminal(out))
		write_bar(limit->share, out);
	fprintf(out, " %4.0f%%", 100 * limit->share);
	if (limit->prediction.withheld)
		fprintf(out, " %10s\n", "-");
	else
		fprintf(out, "      x%.2f\n", limit->prediction.gain);
}

static void write_conclusion(const struct result *result, const struct finding *finding, FILE *out)
{
	size_t doubts = 0;
	SCOPED(sentences_release) sentence_vector notes = words_notes(result, finding, &doubts);
	AUTO(free) char *advice = words_advice(result, finding);
	AUTO(free) char *outlook = words_outlook(result->graph, finding);
	fputc('\n', out);
	for (size_t i = 0; i <= notes.count; i++) {
		/* The evidence may fall off the first screen; the doubts and the next step may not.
		 */
		if (i == doubts)
			prose_paragraph(out, "   Next: ", "%s%s%s", advice ?: "",
					advice && outlook ? " " : "", outlook ?: "");
		if (i < notes.count)
			prose_paragraph(out, "   ", "%s", notes.items[i]);
	}
}

static void write_evidence(const struct result *result, const struct finding *finding, FILE *out)
{
	const struct graph *graph = result->graph;
	if (finding->knot.count)
		write_knot(graph, finding, out);
	for (size_t i = 0; i < LESSER(finding->waits.count, MOST_WAITS); i++)
		if (finding->waits.items[i].weight_ns >= finding->waits.items[0].weight_ns / 100)
			write_wait(graph, &finding->waits.items[i],
				   i == 0 || !finding->limits.count, out);
	if (finding->limits.count) {
		fputs("\n   ", out);
		prose_column(out, prose_width(out) - LIMIT_FIGURES_WIDTH + 2,
			     "The critical path is spent with");
		fputs(" share  if halved\n", out);
	}
	for (size_t i = 0; i < LESSER(finding->limits.count, MOST_LIMITS); i++) {
		write_limit(graph, &finding->limits.items[i], out);
		if (i < LIMITS_WITH_CODE && finding->limits.items[i].share >= 0.1)
			write_code(&finding->limits.items[i], out);
	}
	write_conclusion(result, finding, out);
	write_counts(graph, finding, out);
	if (finding->evidence.sampled_ns + finding->evidence.inferred_ns)
		prose_paragraph(out, "   ",
				"Of the time in these waits, %.0f%% has a sampled stack and %.0f%% "
				"one inferred from like waits.",
				100 * RATIO(finding->evidence.sampled_ns, finding->waited_ns),
				100 * RATIO(finding->evidence.inferred_ns, finding->waited_ns));
}

static void write_finding(const struct result *result, size_t index, FILE *out)
{
	const struct finding *finding = &result->findings.items[index];
	AUTO(free) char *verdict = text_copy(verdict_name(finding->verdict));
	for (char *letter = verdict; *letter; letter++)
		*letter = (char)toupper(*letter);
	AUTO(free) char *number = text_format("%zu. ", index + 1);
	fputc('\n', out);
	prose_style(out, index ? STYLE_PLAIN : STYLE_STRONG);
	AUTO(free) char *summary = words_summary(result, finding);
	prose_paragraph(out, number, "%s: %s", verdict, summary);
	prose_style(out, STYLE_PLAIN);
	if (index == 0)
		write_evidence(result, finding, out);
}

static void write_closing(const struct result *result, FILE *out)
{
	size_t count = result->findings.count;
	if (count > 1 || result->idle.count)
		fputc('\n', out);
	if (count > MOST_FINDINGS)
		prose_paragraph(out, "", "%zu more findings are in --format json.",
				count - MOST_FINDINGS);
	if (result->flow_count > 1 && !result->findings.items[0].progress.name)
		prose_paragraph(out, "",
				"These groups of threads work apart, and a trace cannot tell which "
				"matters to "
				"you: the most active is first. For another, add --focus NAME.");
	AUTO(free) char *names = words_list(result->graph, &result->idle, 3);
	if (result->idle.count)
		prose_paragraph(out, "Set aside: ",
				"%s idle thread%s (%s; %s of waiting that holds nobody up).",
				show_count(result->idle_threads).text, plural(result->idle_threads),
				names, show_duration(result->idle_wait_ns).text);
}

static void write_warnings(const warning_vector *warnings, size_t first, size_t end, FILE *out)
{
	for (size_t i = first; i < end; i++) {
		prose_style(out, STYLE_WARNING);
		prose_paragraph(out, "Warning: ", "%s.", warnings->items[i].message);
		prose_style(out, STYLE_PLAIN);
	}
}

/* The command is never wrapped, so that it can be copied. */
static void write_next_step(const struct next_step *step, FILE *out)
{
	fputc('\n', out);
	prose_paragraph(out, "", "%s:", step->purpose);
	prose_style(out, STYLE_COMMAND);
	fprintf(out, "   %s", step->command);
	prose_style(out, STYLE_PLAIN);
	fputc('\n', out);
}

struct error *write_text(const struct report *report, FILE *out)
{
	const struct result *result = report->result;
	AUTO(free) char *conditions = text_of_conditions(result->graph->timeline);
	AUTO(free) char *subject = words_subject(result);
	size_t grave = 0;
	SCOPED(warnings_release) warning_vector warnings = words_warnings(result, &grave);
	prose_paragraph(out, "", "%s      %s", subject, conditions);
	write_warnings(&warnings, 0, grave, out);
	for (size_t i = 0; i < LESSER(result->findings.count, MOST_FINDINGS); i++)
		write_finding(result, i, out);
	write_closing(result, out);
	write_warnings(&warnings, grave, warnings.count, out);
	write_stacks(result->graph, &result->findings.items[0], out);
	write_idlers(result, out);
	if (report->next_step.command)
		write_next_step(&report->next_step, out);
	return NULL;
}
