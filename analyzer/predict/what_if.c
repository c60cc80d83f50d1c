#include "analyzer/predict/what_if.h"

#include "common/thread_name.h"

bool glob_names_group(const struct graph *graph, const char *glob, const struct vertex *vertex)
{
	if (vertex->kind != KIND_THREADS)
		return false;
	/* A change is to all of a group, so one of its hosts does not name it. */
	const char *own = timeline_word_for(graph->timeline, vertex->host, glob);
	for (size_t i = 0; own && vertex->spans_hosts && i < vertex->threads.count; i++)
		own = timeline_word_for(
			graph->timeline,
			graph->timeline->threads.items[vertex->threads.items[i]].host, glob);
	return strcmp(glob, vertex->label) == 0 || strcmp(glob, vertex->title) == 0 ||
	       thread_name_matches(glob, vertex->name) ||
	       (own && thread_name_matches(own, vertex->name));
}

double changes_cut(const change_vector *changes, const struct graph *graph, const struct item *item)
{
	double left = 1;
	VECTOR_EACH(change, changes)
		if (glob_names_group(graph, change->group, graph_vertex(graph, item->vertex)) &&
		    (!change->what || strcmp(change->what, resource_name(item->resource)) == 0 ||
		     (item->call && strcmp(change->what, item->call) == 0) ||
		     (item->scope && strcmp(change->what, item->scope) == 0)))
			left = LESSER(left, change->factor);
	return 1 - left;
}
