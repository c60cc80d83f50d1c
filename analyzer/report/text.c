#include "analyzer/report/text.h"

#include <ctype.h>

#include "analyzer/report/formats.h"
#include "analyzer/report/prose.h"
#include "analyzer/report/text_details.h"
#include "analyzer/report/text_stacks.h"
#include "analyzer/report/text_stuck.h"
#include "analyzer/report/text_tails.h"
#include "analyzer/report/words/hosts.h"
#include "common/units.h"

enum {
	MOST_FINDINGS = 5,
	MOST_FIXES = 4,
	MOST_STUCK = 5,
	MOST_STUCK_FURTHER_DOWN = 2,
	GAIN_WIDTH = 14,
	FIX_INDENT = 5,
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
	AUTO(free)
	char *cpus =
		timeline_is_joined(timeline)
			? words_hosts(timeline)
			: text_format("%u CPU%s %.0f%% busy", facts->cpus, plural(facts->cpus),
				      100 * RATIO(timeline->cpu_busy_ns,
						  (double)timeline->observed_ns * facts->cpus));
	char *text = text_format("%s, %s", length, cpus);
	if (facts->lost)
		text_append(&text, ", %s event%s lost", show_count(facts->lost).text,
			    plural(facts->lost));
	return text;
}

static void write_fix(const struct result *result, const struct finding *finding,
		      const struct fix *fix, FILE *out)
{
	AUTO(free) char *text = words_fix(result, finding, fix);
	AUTO(free) char *gain = words_gain(fix);
	prose_row(out, FIX_INDENT, text, GAIN_WIDTH, gain);
}

static void write_fixes(const struct result *result, const struct finding *finding, size_t most,
			FILE *out)
{
	const char *heading = finding->phases > 1 ? "in this phase" : "throughput";
	if (finding->fixes.count) {
		fputc('\n', out);
		prose_row(out, 3, "Try", GAIN_WIDTH, heading);
	}
	for (size_t i = 0; i < LESSER(finding->fixes.count, most); i++)
		write_fix(result, finding, &finding->fixes.items[i], out);
	AUTO(free) char *advice = finding->fixes.count ? NULL : words_advice(result, finding);
	AUTO(free)
	char *answer =
		finding->is_asked || finding->is_staffed ? words_outlook(result, finding) : NULL;
	if (advice || answer)
		fputc('\n', out);
	if (advice)
		prose_paragraph(out, "   Next: ", "%s", advice);
	if (answer)
		prose_paragraph(out, "   ", "%s", answer);
}

/* The evidence may fall off the first screen; the place, the doubts and the best fixes may not. */
static void write_answer(const struct result *result, const struct finding *finding, FILE *out)
{
	SCOPED(sentences_release) sentence_vector places = words_places(finding);
	AUTO(free) char *chain = words_chain(result->graph, finding);
	size_t doubts = 0;
	SCOPED(sentences_release) sentence_vector notes = words_notes(result, finding, &doubts);
	VECTOR_EACH(place, &places)
		prose_line(out, 0, "   %s", *place);
	write_stuck(result->graph, &finding->stop, MOST_STUCK, out);
	for (size_t i = 0; i < doubts; i++)
		prose_paragraph(out, "   ", "%s", notes.items[i]);
	write_fixes(result, finding, MOST_FIXES - LESSER(doubts, MOST_FIXES / 2), out);
	if (!chain)
		return;
	fputc('\n', out);
	prose_paragraph(out, "   Who waits for whom: ", "%s", chain);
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
	/* Where the tail is the news, that throughput is fine needs no advice. */
	if (index == 0 && !(result->services->leads && finding->verdict == VERDICT_UNSATURATED))
		write_answer(result, finding, out);
	else if (finding->fixes.count)
		write_fix(result, finding, finding->fixes.items, out);
	else
		write_stuck(result->graph, &finding->stop, MOST_STUCK_FURTHER_DOWN, out);
}

static void write_closing(const struct result *result, FILE *out)
{
	size_t count = result->findings.count;
	if (count > 1)
		fputc('\n', out);
	if (count > MOST_FINDINGS)
		prose_paragraph(out, "", "%zu more findings are in --format json.",
				count - MOST_FINDINGS);
	if (result->flow_count > 1 && !result->findings.items[0].progress.name)
		prose_paragraph(out, "",
				"These groups of threads work apart, and a trace cannot tell which "
				"matters to "
				"you: the most active is first. For another, add --focus NAME.");
}

static void write_set_aside(const struct result *result, FILE *out)
{
	if (!result->idle.count)
		return;
	AUTO(free) char *names = words_list(result->graph, &result->idle, 3);
	fputc('\n', out);
	prose_paragraph(out,
			"Set aside: ", "%s idle thread%s (%s; %s of waiting that holds nobody up).",
			show_count(result->idle_threads).text, plural(result->idle_threads), names,
			show_duration(result->idle_wait_ns).text);
}

void text_write_clocks(const struct timeline *timeline, FILE *out)
{
	AUTO(free) char *clocks = words_clocks(timeline);
	if (!clocks)
		return;
	fputc('\n', out);
	prose_paragraph(out, "", "%s", clocks);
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

static void write_heading(const struct result *result, FILE *out)
{
	AUTO(free) char *conditions = text_of_conditions(result->graph->timeline);
	AUTO(free) char *subject = words_subject(result);
	AUTO(free) char *throughput = words_throughput(result->findings.items);
	if (throughput)
		text_append(&conditions, ", %s", throughput);
	AUTO(free) char *line = text_format("%s      %s", subject, conditions);
	bool fits = text_width(line) <= prose_width(out);
	prose_paragraph(out, "", "%s", fits ? line : subject);
	if (!fits)
		prose_paragraph(out, "", "%s", conditions);
}

static void write_answers(const struct result *result, FILE *out)
{
	const struct services *services = result->services;
	size_t causes = services->leads ? SIZE_MAX : 1;
	if (services->leads) {
		write_tail(services, causes, out);
		text_write_title("Throughput", out);
	}
	write_finding(result, 0, out);
	if (!services->leads)
		write_tail(services, causes, out);
	for (size_t i = 1; i < LESSER(result->findings.count, MOST_FINDINGS); i++)
		write_finding(result, i, out);
	write_closing(result, out);
	write_other_services(services, causes, out);
}

struct error *write_text(const struct report *report, FILE *out)
{
	const struct result *result = report->result;
	size_t grave = 0;
	SCOPED(warnings_release) warning_vector warnings = words_warnings(result, &grave);
	write_heading(result, out);
	write_warnings(&warnings, 0, grave, out);
	write_answers(result, out);
	write_details(result, &result->findings.items[0], out);
	write_set_aside(result, out);
	text_write_clocks(result->graph->timeline, out);
	write_warnings(&warnings, grave, warnings.count, out);
	write_stacks(result->graph, &result->findings.items[0], out);
	write_idlers(result, out);
	if (report->next_step.command)
		write_next_step(&report->next_step, out);
	return NULL;
}
