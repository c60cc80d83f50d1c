#include "analyzer/report/text_stacks.h"

#include "analyzer/report/prose.h"
#include "common/units.h"

enum {
	MOST_STACKS = 3,
	MOST_KERNEL_FRAMES = 8,
	MOST_USER_FRAMES = 16,
	FRAME_INDENT = 7
};
#define SHOWN_SHARE 0.10

char *text_of_place(const struct frame *frame)
{
	const char *slash = frame->file ? strrchr(frame->file, '/') : NULL;
	char *place = frame->file ? text_format("%s:%u", slash ? slash + 1 : frame->file, frame->line)
				  : text_copy(frame->in_kernel ? "kernel" : frame->object ?: "");
	text_append(&place, "%s", frame->is_inlined ? ", inlined" : "");
	return place;
}

static void write_frame(const struct frame *frame, FILE *out)
{
	AUTO(free) char *place = text_of_place(frame);
	size_t function_width = prose_width(out) / 2 + 2;
	fprintf(out, "%*s", FRAME_INDENT, "");
	prose_column(out, function_width, "%s", frame->function);
	prose_style(out, STYLE_FAINT);
	prose_line(out, FRAME_INDENT + function_width, " %s", place);
	prose_style(out, STYLE_PLAIN);
}

static void write_frames(const frame_vector *frames, FILE *out)
{
	size_t kernel = 0, user = 0;
	VECTOR_EACH(frame, frames) {
		size_t depth = frame->in_kernel ? kernel++ : user++;
		size_t most = frame->in_kernel ? MOST_KERNEL_FRAMES : MOST_USER_FRAMES;
		if (depth < most)
			write_frame(frame, out);
		else if (depth == most)
			fputs("       ...\n", out);
	}
}

static void write_located(const char *subject, const struct location *where,
			  const struct evidence *evidence, int64_t time_ns, FILE *out)
{
	AUTO(free) char *call = words_call(where);
	AUTO(free) char *text = text_format("%s%s%s", subject, call ? ", in " : "", call ?: "");
	if (evidence->sampled_ns + evidence->inferred_ns)
		text_append(&text, " (%.0f%% of the time sampled, %.0f%% inferred)",
			    100 * RATIO(evidence->sampled_ns, time_ns),
			    100 * RATIO(evidence->inferred_ns, time_ns));
	fputc('\n', out);
	prose_paragraph(out, "   ", "%s:", text);
	write_frames(where->frames, out);
}

static void write_wait_stacks(const struct graph *graph, const struct wait *wait, FILE *out)
{
	const char *waker = label_of(graph, wait->edge->to);
	AUTO(free)
	char *subject = text_format("%s -> %s", label_of(graph, wait->edge->from), waker);
	write_located(subject, &wait->where, &wait->evidence, wait->wait_ns, out);
	if (!wait->waker.frames)
		return;
	prose_paragraph(out, "     ", "woken by %s, from:", waker);
	write_frames(wait->waker.frames, out);
}

void text_write_title(const char *title, FILE *out)
{
	fputc('\n', out);
	prose_style(out, STYLE_STRONG);
	prose_paragraph(out, "", "%s", title);
	prose_style(out, STYLE_PLAIN);
}

static bool is_shown_as_wait(const struct finding *finding, const struct limit *limit)
{
	for (size_t i = 0; i < LESSER(finding->waits.count, MOST_STACKS); i++)
		if (finding->waits.items[i].where.frames == limit->where.frames)
			return true;
	return false;
}

void write_stacks(const struct graph *graph, const struct finding *finding, FILE *out)
{
	if (!finding->evidence.sampled_ns &&
	    !(finding->limits.count && finding->limits.items[0].where.frames))
		return;
	text_write_title("Stacks for finding 1, innermost first", out);
	for (size_t i = 0; i < LESSER(finding->limits.count, MOST_STACKS); i++) {
		const struct limit *limit = &finding->limits.items[i];
		if (!limit->where.frames || (i && limit->share < SHOWN_SHARE) ||
		    is_shown_as_wait(finding, limit))
			continue;
		AUTO(free) char *words = words_limit(graph, limit);
		AUTO(free)
		char *subject = text_format("%s %s", label_of(graph, limit->item.vertex), words);
		struct location where = { .frames = limit->where.frames };
		write_located(subject, &where, &limit->evidence, limit->waited_ns, out);
	}
	for (size_t i = 0; i < LESSER(finding->waits.count, MOST_STACKS); i++)
		if (finding->waits.items[i].where.frames)
			write_wait_stacks(graph, &finding->waits.items[i], out);
}

void write_idlers(const struct result *result, FILE *out)
{
	if (result->idlers.count)
		text_write_title("Where the threads that were set aside wait", out);
	VECTOR_EACH(idler, &result->idlers) {
		AUTO(free) char *call = words_call(&idler->where);
		prose_line(out, 0, "   %s, %s%s%s", label_of(result->graph, idler->wait->group),
			   show_duration(idler->wait->wait_ns).text, call ? " in " : "",
			   call ?: "");
		AUTO(free) char *trail = words_trail(&idler->where, TRAIL_FRAMES);
		if (trail)
			prose_line(out, 0, "       at %s", trail);
	}
	if (result->more_idlers)
		prose_line(out, 0, "   'whywait dump --stacks' shows the other threads.");
}
