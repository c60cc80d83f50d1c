/* A fix as one row: the change, where the next wall stands, and what it is worth. */
#include "analyzer/report/words/fixes.h"

#include "analyzer/waits/places.h"

/* Below this, a range of gains says no more than its lower end. */
#define WIDE_RANGE 1.25

const char *fix_kind_name(enum fix_kind kind)
{
	static const char *const names[] = { "shorten", "more_workers", "narrow_lock", "setting" };
	return names[kind];
}

static char *wall_after_shortening(const struct graph *graph, const struct prediction *prediction)
{
	if (prediction->withheld || !prediction->is_cut_short)
		return NULL;
	return prediction->wall == NO_INDEX
		       ? text_copy("then the CPUs fill")
		       : text_format("then %s is the limit", label_of(graph, prediction->wall));
}

char *words_fix(const struct result *result, const struct finding *finding, const struct fix *fix)
{
	const struct graph *graph = result->graph;
	char *text = fix->kind == FIX_SHORTEN   ? shortening_change(result, finding, fix->limit)
		     : fix->kind == FIX_SETTING ? remedy_change(graph, fix)
						: workers_change(graph, finding, fix);
	AUTO(free)
	char *wall = fix->kind == FIX_SHORTEN
			     ? wall_after_shortening(graph, &fix->limit->prediction)
		     : !fix->withheld ? workers_wall(graph, fix)
				      : NULL;
	if (wall)
		text_append(&text, " (%s)", wall);
	text_append(&text, ".");
	return text;
}

static struct quantity show_gain(double gain)
{
	struct quantity shown;
	snprintf(shown.text, sizeof(shown.text), "x%.*f", gain < 9.95, gain);
	return shown;
}

char *words_gain(const struct fix *fix)
{
	const struct estimate *estimate = &fix->estimate;
	if (fix->withheld)
		return text_copy("unknown");
	if (estimate->at_most >= WIDE_RANGE * estimate->gain)
		return text_format("%s to %s", show_gain(estimate->gain).text,
				   show_gain(estimate->at_most).text);
	const char *hedge = fix->kind == FIX_SETTING ? "about " : "";
	return text_format("%s%s", estimate->is_bound ? "up to " : hedge,
			   show_gain(estimate->gain).text);
}

static char *name_hot_code(const struct limit *limit)
{
	frame_vector frames = limit->focus;
	if (limit->focus_has_callee)
		frames = (frame_vector){ frames.items - 1, .count = frames.count + 1 };
	AUTO(free) char *trail = words_trail(&(struct location){ .frames = &frames }, TRAIL_FRAMES);
	if (trail)
		return text_format("%.0f%% of its CPU time is in %s", 100 * limit->focus_share,
				   trail);
	AUTO(free) char *hot = words_hot(limit);
	return text_format("hottest: %s", hot);
}

char *words_location(const struct location *where)
{
	const struct frame *named = places_innermost_in_language(where->frames);
	if (!where->own_frame && places_in_python(where->frames) && !(named && named->file))
		return text_copy("in Python code, whose functions the recording does not name");
	/* Go's scheduler waits in one place, whatever the goroutines wait for. */
	if (!where->own_frame && PASSES_THROUGH(where->frames, "runtime.find[Rr]unnable"))
		return NULL;
	AUTO(free) char *trail = words_trail(where, TRAIL_FRAMES);
	AUTO(free) char *object = words_object(where);
	if (!trail)
		return NULL;
	bool names_object = object && !text_starts_with(object, "0x");
	return text_format("%s%sat %s", names_object ? object : "", names_object ? ", " : "",
			   trail);
}

char *words_place_of(const struct limit *limit)
{
	return limit->hot.count && !limit->where.call ? name_hot_code(limit)
						      : words_location(&limit->where);
}

char *words_place(const struct finding *finding)
{
	if (!finding->limits.count || finding->verdict == VERDICT_UNDECIDED ||
	    finding->stop.stuck.count)
		return NULL;
	const struct limit *cited =
		finding->pacing.paces ? finding->pacing.sleep : finding->limits.items;
	const struct fix *lead = finding->lead;
	return lead && (lead->kind == FIX_SETTING || lead->where.frames != cited->where.frames ||
			lead->where.call)
		       ? words_location(&lead->where)
		       : words_place_of(cited);
}

void words_add_own_place(const char *what, const struct location *where, sentence_vector *lines)
{
	AUTO(free) char *innermost = where->own_frame ? words_trail(where, 1) : NULL;
	if (!innermost)
		return;
	VECTOR_EACH(line, lines)
		if (strstr(*line, innermost))
			return;
	AUTO(free) char *trail = words_trail(where, TRAIL_FRAMES);
	VECTOR_PUSH(lines, text_format("%s %s", what, trail));
}

void words_add_allocator(const struct grounds *grounds, sentence_vector *lines)
{
	if (grounds->allocating.own_frame)
		words_add_own_place("allocating at", &grounds->allocating, lines);
	else
		words_add_own_place("no sample shows what allocates; its busiest code is",
				    &grounds->busiest, lines);
}

sentence_vector words_places(const struct finding *finding)
{
	sentence_vector lines = { 0 };
	const struct fix *lead = finding->lead;
	bool is_of_tasks = lead && lead->kind != FIX_SETTING && finding->crew.is_of_tasks;
	char *place = is_of_tasks ? NULL : words_place(finding);
	if (place)
		VECTOR_PUSH(&lines, place);
	tasks_add_places(&finding->tasks, is_of_tasks, &lines);
	if (lead)
		words_add_allocator(&lead->grounds, &lines);
	words_add_own_place("called from", &finding->caller, &lines);
	return lines;
}

char *words_chain(const struct graph *graph, const struct finding *finding)
{
	char *text = NULL;
	for (size_t i = 0; finding->chain.count > 1 && i < finding->chain.count; i++)
		text_append(&text, "%s%s", i ? " -> " : "",
			    label_of(graph, finding->chain.items[i]));
	return text;
}

char *words_throughput(const struct finding *finding)
{
	if (finding->progress.per_second)
		return text_format("%s '%s'/s", show_rate(finding->progress.per_second).text,
				   finding->progress.name);
	return finding->service.per_second
		       ? text_format("%s requests/s", show_rate(finding->service.per_second).text)
		       : NULL;
}
