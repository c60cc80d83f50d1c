#include "analyzer/predict/what_if.h"

#include "common/thread_name.h"

bool change_names_group(const struct change *change, const struct vertex *vertex)
{
	return vertex->kind == KIND_THREADS && (strcmp(change->group, vertex->label) == 0 ||
						thread_name_matches(change->group, vertex->name));
}

double changes_cut(const change_vector *changes, const struct graph *graph, const struct item *item)
{
	double left = 1;
	VECTOR_EACH(change, changes)
		if (change_names_group(change, graph_vertex(graph, item->vertex)) &&
		    (!change->what || strcmp(change->what, resource_name(item->resource)) == 0 ||
		     (item->call && strcmp(change->what, item->call) == 0) ||
		     (item->scope && strcmp(change->what, item->scope) == 0)))
			left = LESSER(left, change->factor);
	return 1 - left;
}
