#include "analyzer/cli/changes.h"

#include <math.h>

#define FORM_HINT "write it like compress:cpu=0.25 or 'worker*:fdatasync=0'"
enum {
	MOST_WORKERS = 1000000
};

struct error *option_change(const char *text, void *field)
{
	const char *equals = strrchr(text, '=');
	char *end = NULL;
	double factor = equals ? strtod(equals + 1, &end) : 0;
	if (!equals || equals == text || end == equals + 1 || *end)
		return error_hint(error_new(ERROR_USAGE, "'%s' is not GROUP[:WHAT]=FACTOR", text),
				  FORM_HINT);
	if (!(factor >= 0 && factor <= 1))
		return error_hint(
			error_new(ERROR_USAGE, "the factor in '%s' is not from 0 to 1", text),
			"it is the part of the time that is left: 0.25 is four times as fast");
	const char *colon = memrchr(text, ':', equals - text);
	struct change change = { text, span_copy((struct span){ text, (colon ?: equals) - text }),
				 NULL, factor };
	if (colon)
		change.what = span_copy((struct span){ colon + 1, equals - colon - 1 });
	VECTOR_PUSH((change_vector *)field, change);
	return NULL;
}

void changes_release(change_vector *changes)
{
	VECTOR_EACH(change, changes) {
		free(change->group);
		free(change->what);
	}
	free(changes->items);
}

static bool names_resource_or_call(const char *what, const struct graph *graph)
{
	for (enum resource resource = 0; resource <= RESOURCE_UNKNOWN; resource++)
		if (strcmp(what, resource_name(resource)) == 0)
			return true;
	VECTOR_EACH(site, &graph->waits->index->sites)
		if (site->call && strcmp(what, site->call) == 0)
			return true;
	VECTOR_EACH(thread, &graph->timeline->threads)
		VECTOR_EACH(scope, &thread->scopes)
			if (strcmp(what, scope->name) == 0)
				return true;
	return false;
}

static bool names_a_group(const char *glob, const struct graph *graph)
{
	VECTOR_EACH(vertex, &graph->vertices)
		if (glob_names_group(graph, glob, vertex))
			return true;
	return false;
}

static struct error *ask(struct staffing *staffing, struct span group, double workers)
{
	if (staffing->group)
		return error_new(ERROR_USAGE,
				 "give --what-if-workers or --what-if-unlocked only once");
	*staffing = (struct staffing){ span_copy(group), workers };
	return NULL;
}

struct error *option_workers(const char *text, void *field)
{
	const char *equals = strrchr(text, '=');
	char *end = NULL;
	long workers = equals ? strtol(equals + 1, &end, 10) : 0;
	if (!equals || equals == text || *end || workers < 1 || workers > MOST_WORKERS)
		return error_hint(error_new(ERROR_USAGE, "'%s' is not GROUP=N", text),
				  "N is a whole number from 1 to %d, as in gunicorn=16",
				  MOST_WORKERS);
	return ask(field, (struct span){ text, equals - text }, (double)workers);
}

struct error *option_unlocked(const char *text, void *field)
{
	return ask(field, span_of(text), INFINITY);
}

struct error *staffing_check(const struct staffing *staffing, const change_vector *changes,
			     const struct graph *graph)
{
	const char *option = isinf(staffing->workers) ? "--what-if-unlocked" : "--what-if-workers";
	if (staffing->group && changes->count)
		return error_new(ERROR_USAGE, "%s does not go with --what-if: ask one at a time",
				 option);
	if (staffing->group && !names_a_group(staffing->group, graph))
		return error_hint(
			error_new(ERROR_BAD_TRACE, "%s: no group is named '%s'", option,
				  staffing->group),
			"give a name as the report shows it, or a glob such as 'worker*'");
	return NULL;
}

/* Only the graph can tell db:postgres, a host's group, from worker:cpu. */
static void mend_split(struct change *change, const struct graph *graph)
{
	if (!change->what ||
	    (names_a_group(change->group, graph) && names_resource_or_call(change->what, graph)))
		return;
	AUTO(free) char *whole = text_format("%s:%s", change->group, change->what);
	if (!names_a_group(whole, graph))
		return;
	free(change->group);
	free(TAKE(change->what));
	change->group = TAKE(whole);
}

struct error *changes_resolve(const change_vector *changes, const struct graph *graph)
{
	VECTOR_EACH(change, changes) {
		mend_split(change, graph);
		if (!names_a_group(change->group, graph))
			return error_hint(error_new(ERROR_BAD_TRACE,
						    "--what-if: no group is named '%s'",
						    change->group),
					  FORM_HINT);
		if (change->what && !names_resource_or_call(change->what, graph))
			return error_hint(
				error_new(
					ERROR_BAD_TRACE,
					"--what-if: '%s' is neither a resource nor a recorded call",
					change->what),
				"the resources are cpu, runqueue, throttled, wakeup, disk, network "
				"and timer");
	}
	return NULL;
}
