#include "analyzer/diagnose/location.h"

#include <inttypes.h>

enum {
	LONGEST_PATH = 24,
	TRAIL_FRAMES = 6,
	UNNAMED_TRAIL_FRAMES = 2
};

static bool is_programs_own(const struct frame *frame)
{
	return !frame->in_kernel && !frame->in_runtime;
}

static void add_frame(char **trail, const struct frame *frame, bool with_line)
{
	text_append(trail, "%s%s", *trail ? " < " : "", frame->function);
	const char *slash = frame->file ? strrchr(frame->file, '/') : NULL;
	if (with_line && frame->file && frame->line)
		text_append(trail, " (%s:%u)", slash ? slash + 1 : frame->file, frame->line);
}

/* The few frames that a reader would look for first: the program's own, and named if any are. */
static char *trail_of(const frame_vector *frames, const char *call)
{
	const struct frame *first = NULL;
	bool any_named = false;
	VECTOR_EACH(frame, frames) {
		first = first ?: is_programs_own(frame) ? frame : NULL;
		any_named |= is_programs_own(frame) && frame->is_named;
	}
	char *trail = NULL;
	/* "futex" says less than the library function that called it. */
	if (first && first > frames->items && first[-1].in_runtime && first[-1].is_named &&
	    first[-1].function[0] != '_' && (!call || strcmp(call, "futex") == 0))
		add_frame(&trail, first - 1, false);
	size_t shown = 0;
	VECTOR_EACH(frame, frames) {
		bool belongs =
			!first || (is_programs_own(frame) && (frame->is_named || !any_named));
		if (belongs &&
		    shown++ < (first && !any_named ? UNNAMED_TRAIL_FRAMES : TRAIL_FRAMES))
			add_frame(&trail, frame, shown == 1);
		if (strcmp(frame->function, "main") == 0)
			break;
	}
	return trail;
}

/* A long path would crowd the code out of its line. */
static char *name_of_file(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash && strlen(path) > LONGEST_PATH ? text_format("...%s", slash) : text_copy(path);
}

static char *object_of(const struct site *site)
{
	if (site->symbol)
		return text_copy(site->symbol);
	if (site->file)
		return name_of_file(site->file);
	return site->futex ? text_format("0x%" PRIx64, site->futex) : NULL;
}

struct location location_of(const struct graph *graph, const struct site *site, uint32_t stack)
{
	if (stack == NO_INDEX)
		return (struct location){ 0 };
	struct stacks *stacks = graph->sightings->samples->stacks;
	struct location location = { .call = stacks_call(stacks, stack),
				     .frames = stacks_detail(stacks, stack),
				     .site = site,
				     .object = site ? object_of(site) : NULL };
	location.trail = trail_of(location.frames, location.call);
	return location;
}
