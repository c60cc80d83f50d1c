#include "analyzer/graph/selection.h"

#include "common/thread_name.h"

#define LIST_HINT "'whywait report --all --format json' lists the recorded threads"

struct marking {
	const struct timeline *timeline;
	uint8_t *roles;
	bool *whole_process; /* For each process: all of it is in the target. */
};

static bool mark_named(struct marking *marking, const char *glob, uint8_t role)
{
	const struct timeline *timeline = marking->timeline;
	bool found = false;
	VECTOR_EACH(thread, &timeline->threads) {
		const char *program = timeline_program_of(timeline, thread);
		bool by_program = program && thread_name_matches(glob, program);
		if (thread->is_recorder ||
		    (!by_program && !thread_name_matches(glob, thread->name)))
			continue;
		marking->roles[thread - timeline->threads.items] |= role;
		if (by_program && role & ROLE_TARGET)
			marking->whole_process[thread->process] = true;
		found = true;
	}
	return found;
}

static struct error *mark_all_named(struct marking *marking, const word_vector *globs, uint8_t role)
{
	VECTOR_EACH(glob, globs)
		if (!mark_named(marking, *glob, role))
			return error_hint(error_new(ERROR_BAD_TRACE,
						    "no recorded thread or process is named '%s'",
						    *glob),
					  LIST_HINT);
	return NULL;
}

/* The id of any thread stands for its process, where that is known. */
static struct error *mark_pid(struct marking *marking, int32_t pid)
{
	const struct timeline *timeline = marking->timeline;
	bool found = false;
	VECTOR_EACH(thread, &timeline->threads) {
		if (thread->tid != pid && timeline_pid_of(timeline, thread) != pid)
			continue;
		marking->roles[thread - timeline->threads.items] |= ROLE_TARGET;
		if (thread->process != NO_INDEX)
			marking->whole_process[thread->process] = true;
		found = true;
	}
	return found ? NULL
		     : error_hint(error_new(ERROR_BAD_TRACE, "no recorded process has pid %d", pid),
				  LIST_HINT);
}

/* A saved pid means the first process to have it: a later one is a stranger. */
static void mark_saved_target(struct marking *marking, const struct recording *recording)
{
	if (recording->target_kind == TARGET_COMM)
		mark_named(marking, recording->target_text, ROLE_TARGET);
	VECTOR_EACH(name, &recording->target_names)
		mark_named(marking, *name, ROLE_TARGET);
	SCOPED(map_release) struct map first_with_pid = { 0 };
	for (uint32_t i = 0; i < marking->timeline->processes.count; i++)
		map_intern(&first_with_pid, marking->timeline->processes.items[i].pid, i);
	VECTOR_EACH(pid, &recording->target_pids) {
		uint32_t process = map_get(&first_with_pid, *pid);
		if (process != NO_INDEX)
			marking->whole_process[process] = true;
	}
}

/* Returns whether it found any new one. Parents mostly come first, so few rounds are needed. */
static bool mark_descendants(struct marking *marking)
{
	const struct timeline *timeline = marking->timeline;
	bool grew = false;
	for (uint32_t i = 0; i < timeline->processes.count; i++) {
		const struct process *process = &timeline->processes.items[i];
		if (marking->whole_process[i] ||
		    timeline->threads.items[process->leader].is_recorder)
			continue;
		if (process->parent != NO_INDEX && marking->whole_process[process->parent])
			grew = marking->whole_process[i] = true;
	}
	for (uint32_t i = 0; i < timeline->threads.count; i++) {
		const struct thread *thread = &timeline->threads.items[i];
		if (marking->roles[i] & ROLE_TARGET || thread->is_recorder)
			continue;
		if ((thread->process != NO_INDEX && marking->whole_process[thread->process]) ||
		    (thread->creator != NO_INDEX &&
		     marking->roles[thread->creator] & ROLE_TARGET)) {
			marking->roles[i] |= ROLE_TARGET;
			grew = true;
		}
	}
	return grew;
}

static struct error *mark_targets(struct marking *marking, const struct scope *scope,
				  struct selection *selection)
{
	const struct timeline *timeline = marking->timeline;
	const struct recording *recording = timeline->facts->metadata;
	VECTOR_EACH(pid, &scope->pids)
		TRY(mark_pid(marking, *pid));
	TRY(mark_all_named(marking, &scope->comms, ROLE_TARGET));
	bool replaced = scope->pids.count || scope->comms.count;
	bool saved = recording->target_kind != TARGET_EVERYTHING;
	selection->is_everything = scope->all || (!replaced && !saved);
	if (selection->is_everything)
		for (uint32_t i = 0; i < timeline->threads.count; i++)
			marking->roles[i] =
				timeline->threads.items[i].is_recorder ? 0 : ROLE_TARGET;
	else if (!replaced)
		mark_saved_target(marking, recording);
	while (mark_descendants(marking))
		continue;
	return NULL;
}

struct error *selection_make(const struct timeline *timeline, const struct scope *scope,
			     struct selection *selection)
{
	selection->roles = NEW_ARRAY(uint8_t, timeline->threads.count);
	selection->has_focus = scope->focus.count > 0;
	AUTO(free) bool *whole_process = NEW_ARRAY(bool, timeline->processes.count);
	struct marking marking = { timeline, selection->roles, whole_process };
	TRY(mark_targets(&marking, scope, selection));
	TRY(mark_all_named(&marking, &scope->focus, ROLE_FOCUS));
	TRY(mark_all_named(&marking, &scope->exclude, ROLE_EXCLUDED));
	for (uint32_t i = 0; i < timeline->threads.count; i++) {
		if (selection->roles[i] & ROLE_EXCLUDED)
			selection->roles[i] = ROLE_EXCLUDED;
		else if (selection->roles[i] & ROLE_FOCUS)
			selection->roles[i] |= ROLE_TARGET;
	}
	return NULL;
}

void selection_release(struct selection *selection)
{
	free(selection->roles);
}
