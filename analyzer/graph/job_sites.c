#include "analyzer/graph/job_sites.h"

#include "common/tally.h"
#include "common/units.h"

/* Fewer samples than this show where a thread blocks only if they cover most of its waiting. */
enum {
	TELLING_SAMPLES = 8
};
#define TELLING_SHARE 0.5
#define RIVAL_SHARE 0.1
#define REGULAR_SHARE 0.05

struct clustering {
	const struct sample_index *index;
	struct member *members;
	uint32_t *parents;
	bool *is_telling;
	struct map member_by_stack, member_by_thread;
};

static void unite(struct clustering *clustering, uint32_t a, uint32_t b)
{
	uint32_t root = set_root(clustering->parents, a);
	clustering->parents[set_root(clustering->parents, b)] = root;
}

static bool is_at_lock(const struct sample_index *index, const struct visit *visit)
{
	return sample_index_cause(index, visit->stack).kind == WAIT_LOCK &&
	       !visit->is_uninterruptible;
}

/*
 * Under an unfair lock one worker may only ever hold it and its peers only wait
 * for it, so they have no site in common. Its waker shows whose peer each one is.
 */
static uint32_t rival_behind(const struct clustering *clustering, const struct wait_sample *seen)
{
	const struct sample_index *index = clustering->index;
	if (!actor_is_thread(seen->wait.other) ||
	    !is_at_lock(index, &index->visits.items[seen->visit]))
		return NO_INDEX;
	return map_get(&clustering->member_by_thread, actor_index(seen->wait.other));
}

static void find_rivals(const struct clustering *clustering, uint32_t thread, struct tally *rivals)
{
	const struct sample_index *index = clustering->index;
	struct range range = index->waiters_of[thread];
	for (uint32_t i = range.first; i < range.end; i++) {
		const struct wait_sample *seen = &index->waiters.items[i];
		if (index->sites.items[seen->site].user_stack != NO_INDEX)
			tally_add(rivals, rival_behind(clustering, seen), segment_ns(&seen->wait));
	}
}

static void join_kin(struct clustering *clustering, uint32_t own)
{
	const struct sample_index *index = clustering->index;
	const struct member *member = &clustering->members[own];
	SCOPED(tally_release) struct tally rivals = { 0 };
	SCOPED(tally_release) struct tally times = { 0 };
	SCOPED(tally_release) struct tally counts = { 0 };
	int64_t queued_ns = 0;
	struct range range = index->visits_of[member->index];
	for (uint32_t i = range.first; i < range.end; i++) {
		const struct visit *visit = &index->visits.items[i];
		uint32_t stack = index->sites.items[visit->site].user_stack;
		if (stack == NO_INDEX)
			continue;
		tally_add(&times, stack, visit->wait_ns);
		tally_add(&counts, stack, (int64_t)visit->count);
		queued_ns += is_at_lock(index, visit) ? visit->wait_ns : 0;
	}
	find_rivals(clustering, member->index, &rivals);
	/* Any two threads may block at the same place once, while they start. */
	VECTOR_EACH(stack, &counts.entries)
		if (RATIO(tally_sum(&times, stack->key), times.total) >= REGULAR_SHARE ||
		    (stack->sum >= TELLING_SAMPLES &&
		     RATIO(stack->sum, counts.total) >= REGULAR_SHARE))
			unite(clustering, own,
			      map_intern(&clustering->member_by_stack, stack->key, own));
	int64_t locked_ns = rivals.total - tally_sum(&rivals, NO_INDEX);
	/* A stage that is always busy waits for little else than the lock of its queue. */
	double blocked_share =
		RATIO(member->thread->state_ns[STATE_BLOCKED], thread_observed_ns(member->thread));
	bool has_rivals = RATIO(locked_ns, rivals.total) * blocked_share >= RIVAL_SHARE;
	VECTOR_EACH(rival, &rivals.entries)
		if (rival->key != NO_INDEX && has_rivals &&
		    RATIO(rival->sum, locked_ns) >= REGULAR_SHARE) {
			unite(clustering, own, rival->key);
			clustering->members[own].takes_turns =
				clustering->members[rival->key].takes_turns = true;
		}
	clustering->members[own].takes_turns |=
		RATIO(queued_ns, thread_observed_ns(member->thread)) >= TELLING_SHARE;
	clustering->is_telling[own] =
		counts.total >= TELLING_SAMPLES ||
		RATIO(times.total, thread_observed_ns(member->thread)) >= TELLING_SHARE;
}

void job_sites_split(const struct sample_index *index, struct keys *keys, struct member *members,
		     size_t count)
{
	AUTO(free) uint32_t *parents = NEW_ARRAY(uint32_t, count);
	AUTO(free) bool *is_telling = NEW_ARRAY(bool, count);
	struct clustering clustering = { index, members, parents, is_telling, { 0 }, { 0 } };
	for (uint32_t i = 0; i < count; i++) {
		parents[i] = i;
		map_set(&clustering.member_by_thread, members[i].index, i);
	}
	for (uint32_t i = 0; i < count; i++)
		join_kin(&clustering, i);
	map_release(&clustering.member_by_stack);
	map_release(&clustering.member_by_thread);

	/* Threads of which too little was seen stay with the largest job. */
	SCOPED(tally_release) struct tally jobs = { 0 };
	for (uint32_t i = 0; i < count; i++)
		if (is_telling[i])
			tally_add(&jobs, set_root(parents, i), 1);
	const struct tally_entry *largest = tally_heaviest(&jobs);
	for (uint32_t i = 0; largest && i < count; i++) {
		uint32_t job = set_root(parents, i);
		members[i].key = keys_number(
			keys, KEY(members[i].key, tally_sum(&jobs, job) ? job : largest->key));
	}
}
