#include "analyzer/graph/selection.h"

#include "common/thread_name.h"

#define LIST_HINT "'whywait report --all --format json' lists the recorded threads"

struct marking {
	const struct timeline *timeline;
	uint8_t *roles;
	bool *whole_process;       /* For each process: all of it is in the target. */
	struct map first_with_pid; /* By host and pid. */
};

/* Each host's threads stand together. Here and below, host is NO_INDEX for all. */
static const struct thread *first_of(const struct timeline *timeline, uint32_t host)
{
	const struct thread *threads = timeline->threads.items;
	size_t first = FIRST_WHERE(i, 0, timeline->threads.count,
				   host == NO_INDEX || threads[i].host >= host);
	return threads ? threads + first : NULL;
}

static bool is_on(const struct timeline *timeline, const struct thread *thread, uint32_t host)
{
	return thread && thread < timeline->threads.items + timeline->threads.count &&
	       (host == NO_INDEX || thread->host == host);
}

static bool mark_named(struct marking *marking, uint32_t host, const char *glob, uint8_t role)
{
	const struct timeline *timeline = marking->timeline;
	bool found = false;
	for (const struct thread *thread = first_of(timeline, host); is_on(timeline, thread, host);
	     thread++) {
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

/* Threads have colons in their names too, so with one host a glob is first taken as it stands. */
static bool mark_glob(struct marking *marking, const char *glob, uint8_t role)
{
	const struct timeline *timeline = marking->timeline;
	bool is_joined = timeline_is_joined(timeline), found = false;
	if (!is_joined && mark_named(marking, NO_INDEX, glob, role))
		return true;
	for (uint32_t host = 0; host < timeline->hosts.count; host++) {
		const char *rest = timeline_word_for(timeline, host, glob);
		found |= rest && mark_named(marking, host, rest, role);
	}
	return found || (is_joined && mark_named(marking, NO_INDEX, glob, role));
}

static struct error *mark_all_named(struct marking *marking, const word_vector *globs, uint8_t role)
{
	VECTOR_EACH(glob, globs) {
		if (!mark_glob(marking, *glob, role))
			return error_hint(error_new(ERROR_BAD_TRACE,
						    "no recorded thread or process is named '%s'",
						    *glob),
					  LIST_HINT);
	}
	return NULL;
}

/* The id of any thread stands for its process, where that is known. */
static struct error *mark_pid(struct marking *marking, uint32_t host, int32_t pid)
{
	const struct timeline *timeline = marking->timeline;
	const struct thread *found = NULL;
	for (const struct thread *thread = first_of(timeline, host); is_on(timeline, thread, host);
	     thread++) {
		if (thread->tid != pid && timeline_pid_of(timeline, thread) != pid)
			continue;
		if (found && found->host != thread->host)
			return error_hint(error_new(ERROR_USAGE, "both %s and %s have a pid %d",
						    timeline_host_of(timeline, found)->name,
						    timeline_host_of(timeline, thread)->name, pid),
					  "say which, as in -p %s:%d",
					  timeline_host_of(timeline, found)->name, pid);
		marking->roles[thread - timeline->threads.items] |= ROLE_TARGET;
		if (thread->process != NO_INDEX)
			marking->whole_process[thread->process] = true;
		found = thread;
	}
	return found ? NULL
		     : error_hint(error_new(ERROR_BAD_TRACE, "no recorded process has pid %d", pid),
				  LIST_HINT);
}

static struct error *mark_pid_of_host(struct marking *marking, const char *word)
{
	const char *number = NULL;
	uint32_t host = 0;
	while (host < marking->timeline->hosts.count &&
	       !(number = timeline_word_for(marking->timeline, host, word)))
		host++;
	if (!number)
		return error_hint(error_new(ERROR_USAGE, "no recorded host is named '%.*s'",
					    (int)strcspn(word, ":"), word),
				  "'whywait report --format json' lists the hosts");
	struct error *err = mark_pid(marking, host, (int32_t)strtol(number, NULL, 10));
	return err ? error_wrap(err, "%s", marking->timeline->hosts.items[host].name) : NULL;
}

/* A saved pid means the first process to have it: a later one is a stranger. */
static void mark_saved_target(struct marking *marking, uint32_t host)
{
	const struct timeline *timeline = marking->timeline;
	const struct recording *recording = timeline->hosts.items[host].facts->metadata;
	if (recording->target_kind == TARGET_COMM)
		mark_named(marking, host, recording->target_text, ROLE_TARGET);
	VECTOR_EACH(name, &recording->target_names)
		mark_named(marking, host, *name, ROLE_TARGET);
	VECTOR_EACH(pid, &recording->target_pids) {
		uint32_t process = map_get(&marking->first_with_pid, map_pair(host, *pid));
		if (process != NO_INDEX)
			marking->whole_process[process] = true;
	}
}

/* The hosts that have none come into the scope as far as a target waits for them. */
static void mark_saved_targets(struct marking *marking)
{
	const struct timeline *timeline = marking->timeline;
	VECTOR_EACH(process, &timeline->processes)
		map_intern(&marking->first_with_pid,
			   map_pair(timeline->threads.items[process->leader].host, process->pid),
			   process - timeline->processes.items);
	for (uint32_t host = 0; host < timeline->hosts.count; host++)
		mark_saved_target(marking, host);
	map_release(&marking->first_with_pid);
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
	VECTOR_EACH(pid, &scope->pids.plain)
		TRY(mark_pid(marking, NO_INDEX, *pid));
	VECTOR_EACH(word, &scope->pids.of_hosts)
		TRY(mark_pid_of_host(marking, *word));
	TRY(mark_all_named(marking, &scope->comms, ROLE_TARGET));
	bool replaced = scope->pids.plain.count || scope->pids.of_hosts.count || scope->comms.count;
	bool saved = false;
	VECTOR_EACH(host, &timeline->hosts)
		saved |= host->facts->metadata->target_kind != TARGET_EVERYTHING;
	selection->is_everything = scope->all || (!replaced && !saved);
	if (selection->is_everything)
		for (uint32_t i = 0; i < timeline->threads.count; i++)
			marking->roles[i] =
				timeline->threads.items[i].is_recorder ? 0 : ROLE_TARGET;
	else if (!replaced)
		mark_saved_targets(marking);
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
	struct marking marking = { timeline, selection->roles, .whole_process = whole_process };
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

/* A call that was read may be a subscription, and its server no part of the target's work. */
void selection_add_far_ends(const struct sample_index *index, struct selection *selection)
{
	const struct timeline *timeline = index->timeline;
	if (!index->far_ends.count)
		return;
	AUTO(free) uint8_t *roles = NEW_ARRAY(uint8_t, timeline->threads.count);
	AUTO(free) bool *whole_process = NEW_ARRAY(bool, timeline->processes.count);
	VECTOR_EACH(seen, &index->waiters) {
		if (!(selection->roles[seen->thread] & ROLE_TARGET) ||
		    !wait_sample_is_stall(timeline, seen))
			continue;
		const struct thread *holder = &timeline->threads.items[seen->holder];
		/* Everything descends from init. */
		if (holder->process != NO_INDEX && holder->tid != 1)
			whole_process[holder->process] = true;
	}
	struct marking marking = { timeline, roles, .whole_process = whole_process };
	while (mark_descendants(&marking))
		continue;
	for (uint32_t i = 0; i < timeline->threads.count; i++)
		if (roles[i] && !selection->roles[i])
			selection->roles[i] = ROLE_TARGET | ROLE_AWAITED;
}

void selection_release(struct selection *selection)
{
	free(selection->roles);
}
