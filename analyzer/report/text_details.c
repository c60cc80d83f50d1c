#include "analyzer/report/text_details.h"

#include <math.h>

#include "analyzer/report/prose.h"
#include "analyzer/report/text_stacks.h"
#include "common/units.h"

enum {
	MOST_WAITS = 3,
	MOST_LIMITS = 5,
	MOST_NAMES = 6,
	LIMITS_WITH_CODE = 3,
	/* What a line takes besides its words. */
	WAIT_FIGURES_WIDTH = 38,
	LIMIT_FIGURES_WIDTH = 24,
	/* With less, the words of a line go above its figures. */
	LEAST_WORDS_WIDTH = 30,
	BAR_WIDTH = 10,
};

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
			text_append(&names, "%s -> ", label_of(graph, *vertex));
		text_append(&names, "%s", label_of(graph, finding->knot.items[0]));
	} else {
		names = words_list(graph, &finding->knot, MOST_NAMES);
	}
	prose_paragraph(out,
			finding->knot_is_sink ? "   Most waiting ends at "
					      : "   Most waiting goes round among ",
			"%s", names);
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
	char *words = text_format("%s -> %s%s%s", label_of(graph, edge->from),
				  label_of(graph, edge->to), call ? ", in " : "", call ?: "");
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
	AUTO(free) char *text = words_hot(limit);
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
				    label_of(graph, count->vertex));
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
	AUTO(free)
	char *outlook =
		finding->is_asked || finding->is_staffed ? NULL : words_outlook(result, finding);
	if (outlook || doubts < notes.count)
		fputc('\n', out);
	if (outlook)
		prose_paragraph(out, "   ", "%s", outlook);
	for (size_t i = doubts; i < notes.count; i++)
		prose_paragraph(out, "   ", "%s", notes.items[i]);
}

void write_details(const struct result *result, const struct finding *finding, FILE *out)
{
	const struct graph *graph = result->graph;
	if (finding->limits.count || finding->waits.count)
		text_write_title("Details of finding 1", out);
	if (finding->knot.count)
		write_knot(graph, finding, out);
	for (size_t i = 0; i < LESSER(finding->waits.count, MOST_WAITS); i++)
		if (finding->waits.items[i].weight_ns >= finding->waits.items[0].weight_ns / 100)
			write_wait(graph, &finding->waits.items[i],
				   i == 0 || !finding->limits.count, out);
	if (finding->limits.count) {
		fputs("\n   ", out);
		prose_column(out, prose_width(out) - LIMIT_FIGURES_WIDTH + 2,
			     "The chain of work that sets the pace (the critical path) has");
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
