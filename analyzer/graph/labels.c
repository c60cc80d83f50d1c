#include "analyzer/graph/labels.h"

#include <fnmatch.h>

enum {
	LONGEST_ROLE = 20
};

/* A main thread that only waits for its workers is not what a reader would take the name to mean.
 */
static bool claims_its_name(const struct graph *graph, const struct vertex *vertex)
{
	uint64_t waits = 0;
	VECTOR_EACH(thread, &vertex->threads)
		ARRAY_EACH(count, graph->timeline->threads.items[*thread].waits)
			waits += *count;
	return vertex->roles & ROLE_TARGET &&
	       (waits > 10 * vertex->threads.count ||
		RATIO(vertex->running_ns, graph->timeline->observed_ns) >= 0.05);
}

/* Namesakes on two hosts need no telling apart: the host does that. */
static uint32_t number_of(struct names *names, const struct graph *graph,
			  const struct vertex *vertex, const char *name)
{
	AUTO(free) char *full = graph_name_at(graph, vertex, name);
	return names_number(names, span_of(full));
}

static void add_labels(struct graph *graph)
{
	SCOPED(names_release) struct names names = { 0 };
	AUTO(free) uint32_t *claims = NEW_ARRAY(uint32_t, graph->vertices.count);
	VECTOR_EACH(vertex, &graph->vertices)
		claims[number_of(&names, graph, vertex, vertex->name)] +=
			claims_its_name(graph, vertex);
	VECTOR_EACH(vertex, &graph->vertices) {
		vertex->label = graph_name_at(graph, vertex, vertex->name);
		vertex->has_namesake = vertex->threads.count &&
				       claims[number_of(&names, graph, vertex, vertex->name)] !=
					       claims_its_name(graph, vertex);
		if (!vertex->has_namesake)
			continue;
		text_append(&vertex->label, "[%d",
			    graph->timeline->threads.items[vertex->threads.items[0]].tid);
		if (vertex->threads.count > 1)
			text_append(&vertex->label, "+%zu", vertex->threads.count - 1);
		text_append(&vertex->label, "]");
	}
}

bool labels_are_processes(const struct timeline *timeline, const struct vertex *group)
{
	VECTOR_EACH(index, &group->threads)
		if (timeline_pid_of(timeline, &timeline->threads.items[*index]) !=
		    timeline->threads.items[*index].tid)
			return false;
	return true;
}

static bool is_interpreter(const char *name)
{
	static const char *const globs[] = {
		"python",     "python[0-9]*", "node", "node-MainThread",
		"MainThread", "ruby",         "perl", "php",
		"java",       "sh",           "bash", "dash"
	};
	ARRAY_EACH(glob, globs)
		if (fnmatch(*glob, name, 0) == 0)
			return true;
	return false;
}

/* The script that an interpreter runs, if its first argument is one; or NULL. */
static char *script_of(const struct graph *graph, const struct vertex *vertex)
{
	uint32_t process = graph->timeline->threads.items[vertex->threads.items[0]].process;
	/* A child that has only forked runs what its parent does. */
	if (process != NO_INDEX && !graph->waits->index->command_of[process]) {
		process = graph->timeline->processes.items[process].parent;
		if (process != NO_INDEX &&
		    strcmp(graph->timeline->threads
				   .items[graph->timeline->processes.items[process].leader]
				   .name,
			   vertex->name) != 0)
			return NULL;
	}
	const char *command = process == NO_INDEX ? NULL : graph->waits->index->command_of[process];
	const char *space = command ? strchr(command, ' ') : NULL;
	if (!space || vertex->is_stream || !is_interpreter(vertex->name) || space[1] == '-')
		return NULL;
	AUTO(free) char *path = span_copy((struct span){ space + 1, strcspn(space + 1, " ") });
	return strchr(basename(path), '.') ? text_copy(basename(path)) : NULL;
}

static void tell_apart(const struct timeline *timeline, struct vertex *vertex)
{
	/* A server's processes often say what each is for: "postgres: walwriter". */
	size_t length = strlen(vertex->name);
	if (vertex->command && text_starts_with(vertex->command, vertex->name) &&
	    vertex->command[length] == ':') {
		const char *role =
			vertex->command + length + 1 + strspn(vertex->command + length + 1, " ");
		text_append(&vertex->title, " %.*s", (int)LESSER(strcspn(role, " "), LONGEST_ROLE),
			    role);
	}
	bool are_processes = labels_are_processes(timeline, vertex);
	int32_t first = timeline->threads.items[vertex->threads.items[0]].tid;
	text_append(&vertex->title, " (%s %d", are_processes ? "pid" : "thread", first);
	if (vertex->threads.count > 1)
		text_append(&vertex->title, " and %zu more", vertex->threads.count - 1);
	text_append(&vertex->title, ")");
}

static void find_alike(struct graph *graph)
{
	SCOPED(names_release) struct names labels = { 0 };
	SCOPED(map_release) struct map first = { 0 };
	VECTOR_EACH(vertex, &graph->vertices)
		vertex->first_alike =
			map_intern(&first, names_number(&labels, span_of(vertex->label)),
				   vertex - graph->vertices.items);
}

/* Of namesakes, the one that ran longest keeps the plain title. */
static void add_titles(struct graph *graph)
{
	SCOPED(names_release) struct names titles = { 0 };
	SCOPED(map_release) struct map busiest = { 0 };
	VECTOR_EACH(vertex, &graph->vertices) {
		AUTO(free) char *script = vertex->threads.count ? script_of(graph, vertex) : NULL;
		vertex->title = graph_name_at(graph, vertex, script ?: vertex->name);
		uint32_t index = vertex - graph->vertices.items;
		struct map_slot *best =
			map_claim(&busiest, names_number(&titles, span_of(vertex->title)), index);
		if (vertex->running_ns > graph_vertex(graph, best->value)->running_ns)
			best->value = index;
	}
	VECTOR_EACH(vertex, &graph->vertices) {
		uint32_t best = map_get(&busiest, names_number(&titles, span_of(vertex->title)));
		if (vertex->has_namesake && vertex != graph_vertex(graph, best))
			tell_apart(graph->timeline, vertex);
	}
}

void labels_add(struct graph *graph)
{
	add_labels(graph);
	find_alike(graph);
	add_titles(graph);
}
