#include "analyzer/cli/changes.h"

#define FORM_HINT "write it like compress:cpu=0.25 or 'worker*:fdatasync=0'"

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

struct error *changes_check(const change_vector *changes, const struct graph *graph)
{
	VECTOR_EACH(change, changes) {
		bool found = false;
		VECTOR_EACH(vertex, &graph->vertices)
			found |= change_names_group(change, vertex);
		if (!found)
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
