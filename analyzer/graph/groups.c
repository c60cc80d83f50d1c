#include "analyzer/graph/groups.h"

#include <ctype.h>
#include <fnmatch.h>

#include "analyzer/graph/job_sites.h"
#include "common/units.h"

#define SHORT_LIFE 0.25

size_t groups_stem_length(const char *name)
{
	if (text_starts_with(name, "kworker/"))
		return strlen("kworker/");
	/* From 3.14, Python tells the kernel its threads' names, as "Thread-7 (serve)". */
	if (fnmatch("Thread-[0-9]* (*", name, 0) == 0)
		return strlen("Thread-");
	size_t length = strlen(name);
	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	return length;
}

bool groups_is_short_lived(const struct timeline *timeline, const struct thread *thread)
{
	return (thread->born || thread->died) &&
	       RATIO(thread->track.end_ns - thread->track.start_ns,
		     timeline->to_ns - timeline->from_ns) < SHORT_LIFE;
}

static uint32_t stem_number(struct keys *stems, const char *name)
{
	return keys_number(stems, (struct key){ name, name ? groups_stem_length(name) : 0 });
}

/*
 * Two servers with one name are two programs. The children of one parent are
 * one program if they are single threads, come and go as the steps of a script
 * do, or bear the parent's name, as the workers of a forking server do.
 */
static uint64_t family_of(const struct timeline *timeline, const struct thread *thread,
			  const uint32_t *threads_in_process)
{
	if (thread->process == NO_INDEX)
		return 0;
	const struct process *process = &timeline->processes.items[thread->process];
	const struct track *life = &timeline->threads.items[process->leader].track;
	bool is_step = life->count &&
		       2 * (life->end_ns - life->start_ns) < timeline->to_ns - timeline->from_ns;
	bool joins_siblings = threads_in_process[thread->process] == 1 || is_step;
	if (!joins_siblings && process->parent != NO_INDEX) {
		uint32_t parent = timeline->processes.items[process->parent].leader;
		joins_siblings = strcmp(timeline->threads.items[parent].name,
					timeline_program_of(timeline, thread)) == 0;
	}
	return joins_siblings ? map_pair(1, process->parent) : map_pair(2, thread->process);
}

/* What grouping has to know of the threads beside the one at hand. */
struct relatives {
	struct keys stems;
	uint32_t *threads_in_process;
	struct map creators; /* By process and name: one that was seen to start a short life. */
};

static uint64_t kin_of(const struct thread *thread, struct relatives *relatives)
{
	return map_pair(thread->process, stem_number(&relatives->stems, thread->name));
}

static void find_relatives(const struct timeline *timeline, struct relatives *relatives)
{
	relatives->threads_in_process = NEW_ARRAY(uint32_t, timeline->processes.count);
	VECTOR_EACH(thread, &timeline->threads) {
		if (thread->process == NO_INDEX)
			continue;
		relatives->threads_in_process[thread->process]++;
		if (thread->creator != NO_INDEX && groups_is_short_lived(timeline, thread))
			map_intern(&relatives->creators, kin_of(thread, relatives),
				   thread->creator);
	}
}

static void relatives_release(struct relatives *relatives)
{
	keys_release(&relatives->stems);
	free(relatives->threads_in_process);
	map_release(&relatives->creators);
}

/*
 * What namesakes must share: a family, or for short lives the name of their creator. A thread that
 * began before the recording was started as its like in that process are.
 */
static uint64_t origin_of(const struct timeline *timeline, const struct thread *thread,
			  struct relatives *relatives)
{
	if (thread->in_kernel)
		return map_pair(3, 0);
	if (!groups_is_short_lived(timeline, thread))
		return family_of(timeline, thread, relatives->threads_in_process);
	uint32_t creator = thread->creator != NO_INDEX
				   ? thread->creator
				   : map_get(&relatives->creators, kin_of(thread, relatives));
	return map_pair(
		4, stem_number(&relatives->stems,
			       creator != NO_INDEX ? timeline->threads.items[creator].name : NULL));
}

static int by_key(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	return COMPARE(a->key, b->key) ?: COMPARE(a->index, b->index);
}

static void list_members(const struct timeline *timeline, const struct selection *selection,
			 struct keys *keys, member_vector *members)
{
	SCOPED(relatives_release) struct relatives relatives = { 0 };
	find_relatives(timeline, &relatives);
	for (uint32_t i = 0; i < timeline->threads.count; i++) {
		const struct thread *thread = &timeline->threads.items[i];
		if (!thread->track.count && !thread->wakes)
			continue;
		uint32_t name = stem_number(&relatives.stems, thread->name);
		uint32_t program =
			stem_number(&relatives.stems, timeline_program_of(timeline, thread));
		uint64_t origin = origin_of(timeline, thread, &relatives);
		/* Like hosts have like families, but under other numbers. */
		if (timeline_tier_of(timeline, thread->host)->hosts.count > 1 &&
		    !groups_is_short_lived(timeline, thread))
			origin >>= 32;
		uint32_t key = keys_number(keys, KEY(name, program, origin,
						     timeline_host_of(timeline, thread)->tier,
						     thread->is_recorder, selection->roles[i]));
		VECTOR_PUSH(members, (struct member){ .thread = thread, .index = i, .key = key });
	}
}

/* Splits by where threads block if there are samples, and otherwise by how they behave. */
static void split_namesakes(const struct timeline *timeline, const struct sample_index *index,
			    struct keys *keys, member_vector *members)
{
	VECTOR_SORT(members, by_key);
	for (size_t first = 0, end = 0; first < members->count; first = end) {
		while (end < members->count && members->items[end].key == members->items[first].key)
			end++;
		/* A short life shows too little of a job to tell jobs apart. */
		if (groups_is_short_lived(timeline, members->items[first].thread))
			continue;
		if (index)
			job_sites_split(index, keys, members->items + first, end - first);
		else
			jobs_split(keys, members->items + first, end - first);
	}
}

static int by_index(const void *left, const void *right)
{
	return COMPARE(((const struct member *)left)->index, ((const struct member *)right)->index);
}

struct groups groups_assign(const struct sample_index *index, const struct selection *selection,
			    enum grouping grouping)
{
	const struct timeline *timeline = index->timeline;
	SCOPED(vector_release) member_vector members = { 0 };
	SCOPED(keys_release) struct keys keys = { 0 };
	list_members(timeline, selection, &keys, &members);
	if (grouping == GROUPING_AUTO) {
		split_namesakes(timeline, index, &keys, &members);
		split_namesakes(timeline, NULL, &keys, &members);
		VECTOR_SORT(&members, by_index);
	}

	struct groups groups = { 0, NEW_ARRAY(uint32_t, timeline->threads.count),
				 NEW_ARRAY(uint32_t, members.count) };
	memset(groups.of, 0xff, timeline->threads.count * sizeof(*groups.of));
	SCOPED(map_release) struct map group_by_key = { 0 };
	VECTOR_EACH(member, &members) {
		groups.of[member->index] = map_intern(
			&group_by_key, grouping == GROUPING_NONE ? member->index : member->key,
			groups.count);
		if (groups.of[member->index] == groups.count)
			groups.first[groups.count++] = member->index;
	}
	return groups;
}

void groups_release(struct groups *groups)
{
	free(groups->of);
	free(groups->first);
}
