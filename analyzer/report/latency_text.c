#include "analyzer/report/latency.h"
#include "analyzer/report/prose.h"
#include "common/units.h"

enum {
	MOST_PROCESSES = 10,
	CAUSE_COLUMN = 27,
	LEAST_CAUSE_COLUMN = 12,
	FIGURES_WIDTH = 38,
	STACK_COLUMN = 8,
	LEAST_WAKER_COLUMN = 14,
};

/* The widths of the columns; 0 leaves one out. */
struct layout {
	size_t cause, stack, wakers;
};

static struct layout layout_for(const latency_row_vector *rows, size_t width)
{
	size_t room = GREATER(width, FIGURES_WIDTH + LEAST_CAUSE_COLUMN) - FIGURES_WIDTH;
	struct layout layout = { .cause = LESSER(room, CAUSE_COLUMN) };
	room -= layout.cause;
	VECTOR_EACH(row, rows)
		if (row->sampled_share + row->inferred_share > 0 &&
		    room >= STACK_COLUMN + 2 + LEAST_WAKER_COLUMN)
			layout.stack = STACK_COLUMN;
	room -= layout.stack;
	layout.wakers = room >= 2 + LEAST_WAKER_COLUMN / 2 ? room - 2 : 0;
	return layout;
}

/* Cuts the line to the width, without padding it. */
static void write_fitted(const char *text, size_t width, FILE *out)
{
	AUTO(free) char *shown = text_printable(text);
	prose_column(out, LESSER(text_width(shown), width), "%s", text);
}

static void write_titles(const struct layout *layout, bool is_idle, FILE *out)
{
	prose_column(out, layout->cause, "%s", is_idle ? "Idling" : "Cause");
	fprintf(out, " %10s %8s %8s %8s", "Count", "Maximum", "Average", "Total");
	if (layout->stack)
		fprintf(out, "%*s", STACK_COLUMN, "Stack%");
	if (layout->wakers)
		fputs(layout->wakers >= strlen("Waited for") ? "  Waited for" : "  For", out);
	fputc('\n', out);
}

/* The first always shows, with its label cut if need be; the others only if they fit. */
static void write_wakers(const struct latency_row *row, size_t width, FILE *out)
{
	ARRAY_EACH(waker, row->wakers) {
		bool is_first = waker == row->wakers;
		if (!waker->label || waker->share < 0.005)
			return;
		AUTO(free) char *label = text_printable(waker->label);
		AUTO(free) char *share = text_format(" %.0f%%", 100 * waker->share);
		size_t wanted = text_width(label) + strlen(share) + (is_first ? 0 : 2);
		if (!is_first && wanted > width)
			return;
		fputs(is_first ? "  " : ", ", out);
		write_fitted(waker->label, width - strlen(share), out);
		fputs(share, out);
		width -= LESSER(wanted, width);
	}
}

static void write_duration(int64_t ns, bool is_open, FILE *out)
{
	AUTO(free) char *text = text_format("%s%s", is_open ? ">" : "", show_duration(ns).text);
	fprintf(out, " %8s", text);
}

static void write_row(const struct layout *layout, const struct latency_row *row, FILE *out)
{
	struct quantity count = show_count(row->count);
	prose_column(out, layout->cause, "%s", row->cause);
	fprintf(out, " %10s", count.text);
	write_duration(row->max_ns, row->max_is_open, out);
	write_duration(row->avg_ns, row->max_is_open, out);
	write_duration(row->total_ns, false, out);
	if (layout->stack) {
		AUTO(free)
		char *shares = text_format("%.0f+%.0f", 100 * row->sampled_share,
					   100 * row->inferred_share);
		fprintf(out, "%*s", STACK_COLUMN,
			row->sampled_share + row->inferred_share > 0 ? shares : "-");
	}
	if (layout->wakers)
		write_wakers(row, layout->wakers, out);
	fputc('\n', out);
}

void write_latency_rows(const latency_row_vector *rows, size_t width, FILE *out)
{
	struct layout layout = layout_for(rows, width);
	VECTOR_EACH(row, rows) {
		if (row == rows->items || row->is_idle != row[-1].is_idle)
			write_titles(&layout, row->is_idle, out);
		write_row(&layout, row, out);
	}
}

static bool has_open_maximum(const latency_row_vector *rows)
{
	VECTOR_EACH(row, rows)
		if (row->max_is_open)
			return true;
	return false;
}

static void write_processes(const struct latency *latency, FILE *out)
{
	size_t count = latency->processes.count;
	bool any_open = has_open_maximum(&latency->rows);
	for (size_t i = 0; i < LESSER(count, MOST_PROCESSES); i++) {
		const struct latency_process *process = &latency->processes.items[i];
		fputc('\n', out);
		prose_paragraph(out, "", "%s (pid %d)", process->label, process->pid);
		write_latency_rows(&process->rows, prose_width(out), out);
		any_open |= has_open_maximum(&process->rows);
	}
	if (count > MOST_PROCESSES)
		fprintf(out,
			"\nThis shows %d of %s processes: choose with -p, or see --format json.\n",
			MOST_PROCESSES, show_count(count).text);
	if (any_open || latency->has_stacks)
		fputc('\n', out);
	if (any_open)
		prose_paragraph(
			out, "",
			"> means at least: the start or the end of the longest wait was not seen.");
}

void write_latency_text(const struct latency *latency, const struct result *result, FILE *out)
{
	AUTO(free) char *subject = words_subject(result);
	prose_paragraph(out, "", "Waits of %s in %s", subject,
			show_duration(latency->observed_ns).text);
	SCOPED(warnings_release) warning_vector warnings = words_warnings(result, NULL);
	words_add_latency_warnings(latency, &warnings);
	VECTOR_EACH(warning, &warnings)
		prose_paragraph(out, "Warning: ", "%s.", warning->message);
	fputc('\n', out);
	if (latency->is_refused) {
		AUTO(free) char *summary = words_summary(result, result->findings.items);
		AUTO(free) char *advice = words_advice(result, result->findings.items);
		prose_paragraph(out, "UNDECIDED: ", "%s", summary);
		prose_paragraph(out, "Next: ", "%s", advice);
		return;
	}
	if (!latency->rows.count) {
		fputs("No thread in the scope was seen to wait.\n", out);
		return;
	}
	write_latency_rows(&latency->rows, prose_width(out), out);
	write_processes(latency, out);
	if (latency->has_stacks)
		prose_paragraph(out, "",
				"Stack%% is the time whose stack was sampled + inferred from like "
				"waits: %.0f+%.0f of all blocked time.",
				100 * latency->sampled_share, 100 * latency->inferred_share);
}

const char *latency_order_name(enum latency_order order)
{
	static const char *const names[LATENCY_ORDER_COUNT] = {
		[LATENCY_BY_TOTAL] = "total",
		[LATENCY_BY_MAX] = "max",
		[LATENCY_BY_AVG] = "avg",
		[LATENCY_BY_COUNT] = "count",
	};
	return names[order];
}
