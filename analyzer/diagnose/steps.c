#include "analyzer/diagnose/steps.h"

#include "common/units.h"

#define EXPLAINED_SHARE 0.1
enum {
	LONGEST_COMMAND = 160
};

/* Who made the thread's process, unless that was the recorder or came before the trace. */
static const struct thread *starter_of(const struct timeline *timeline, const struct thread *thread)
{
	if (thread->process == NO_INDEX)
		return NULL;
	uint32_t leader = timeline->processes.items[thread->process].leader;
	uint32_t creator = timeline->threads.items[leader].creator;
	if (creator == NO_INDEX || timeline->threads.items[creator].is_recorder)
		return NULL;
	return &timeline->threads.items[creator];
}

/* The member that ran longest, of those that were started with arguments. */
static const struct thread *find_example(const struct graph *graph, const struct vertex *group)
{
	const struct thread *best = NULL;
	VECTOR_EACH(index, &group->threads) {
		const struct thread *thread = &graph->timeline->threads.items[*index];
		if (!starter_of(graph->timeline, thread))
			continue;
		const char *command = graph->sightings->command_of[thread->process];
		if (command && strchr(command, ' ') &&
		    (!best || thread->state_ns[STATE_RUNNING] > best->state_ns[STATE_RUNNING]))
			best = thread;
	}
	return best;
}

static void explain(const struct graph *graph, const struct vertex *group, struct finding *finding)
{
	const struct thread *example = find_example(graph, group);
	if (!example)
		return;
	char *note = text_format("%s is", group->label);
	if (!group->command)
		text_append(&note, " several processes; one, started by %s, runs",
			    starter_of(graph->timeline, example)->name);
	const char *command = graph->sightings->command_of[example->process];
	text_append(&note, ": %.*s%s", LONGEST_COMMAND, command,
		    strlen(command) > LONGEST_COMMAND ? "..." : "");
	VECTOR_PUSH(&finding->notes, note);
}

void steps_add_notes(const struct graph *graph, struct finding *finding)
{
	SCOPED(map_release) struct map explained = { 0 };
	VECTOR_EACH(limit, &finding->limits) {
		const struct vertex *group = graph_vertex(graph, limit->vertex);
		bool has_namesake = strcmp(group->label, group->name) != 0;
		bool matters = limit == finding->limits.items ||
			       (has_namesake && limit->share >= EXPLAINED_SHARE);
		if (!matters || map_get(&explained, limit->vertex) != NO_INDEX)
			continue;
		map_set(&explained, limit->vertex, 0);
		explain(graph, group, finding);
	}
}
