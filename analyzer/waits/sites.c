/* Decides which visits are at the same site. */
#include "analyzer/waits/sample_index.h"

#include "common/tally.h"
#include "common/units.h"

/* A descriptor is looked up a little after the sample, and may have been reused by then. */
#define FILE_AGREEMENT 0.8
/* Among many locks taken at one place, only a hot one is worth its own site. */
#define HOT_LOCK_SHARE 0.2
enum {
	FEW_LOCKS = 4
};

/* One futex, as seen from one place in the code. */
struct lock {
	uint32_t place, first_thread;
	bool is_shared;
	int64_t wait_ns;
};

struct survey {
	struct keys places, lock_keys, site_keys;
	VECTOR(struct lock) locks;
	struct tally locks_at, time_at; /* By place. */
};

static struct site site_as_visited(const struct sample_index *index, const struct visit *visit)
{
	struct stacks *stacks = index->samples->stacks;
	struct site site = { stacks_user_part(stacks, visit->stack),
			     stacks_call(stacks, visit->stack), visit->object.futex,
			     visit->object.symbol, NULL };
	/* A condition variable has two words, and its waiters use them in turn. */
	if (strcmp(sample_index_cause(index, visit->stack).name ?: "", "sync.condition") == 0)
		site.futex &= ~UINT64_C(7);
	return site;
}

static uint32_t survey_lock(struct survey *survey, const struct visit *visit, struct site site)
{
	uint32_t stack = site.user_stack == NO_INDEX ? visit->stack : site.user_stack;
	uint32_t place = keys_number(&survey->places, KEY(stack, (uintptr_t)site.call));
	size_t known = survey->locks.count;
	struct lock *lock = KEYED_ITEM(&survey->lock_keys, &survey->locks, KEY(place, site.futex),
				       (struct lock){ place, .first_thread = visit->thread });
	lock->is_shared |= lock->first_thread != visit->thread;
	lock->wait_ns += visit->wait_ns;
	tally_add(&survey->locks_at, place, site.futex && survey->locks.count > known);
	tally_add(&survey->time_at, place, site.futex ? visit->wait_ns : 0);
	return lock - survey->locks.items;
}

/* Many runtimes park each thread on a futex of its own, whose address says nothing. */
static bool names_a_lock(const struct survey *survey, const struct lock *lock, const char *symbol)
{
	int64_t locks = tally_sum(&survey->locks_at, lock->place);
	double share = RATIO(lock->wait_ns, tally_sum(&survey->time_at, lock->place));
	return (locks <= 1 || lock->is_shared || symbol) &&
	       (locks <= FEW_LOCKS || share >= HOT_LOCK_SHARE);
}

static void name_files(struct sample_index *index)
{
	SCOPED(tally_release) struct tally asked = { 0 };
	SCOPED(tally_release) struct tally answers = { 0 };
	SCOPED(keys_release) struct keys keys = { 0 };
	VECTOR_EACH(visit, &index->visits)
		tally_add(&asked, visit->site, visit->object.file ? (int64_t)visit->count : 0);
	VECTOR_EACH(visit, &index->visits) {
		uint32_t answer =
			keys_number(&keys, KEY(visit->site, (uintptr_t)visit->object.file));
		tally_add(&answers, answer, visit->object.file ? (int64_t)visit->count : 0);
		if (RATIO(tally_sum(&answers, answer), tally_sum(&asked, visit->site)) >=
		    FILE_AGREEMENT)
			index->sites.items[visit->site].file = visit->object.file;
	}
}

void sites_fill(struct sample_index *index)
{
	struct survey survey = { 0 };
	/* Until it has its site, a visit holds the number of its lock there. */
	VECTOR_EACH(visit, &index->visits)
		visit->site = survey_lock(&survey, visit, site_as_visited(index, visit));
	for (size_t i = 0; survey.locks.items && i < index->visits.count; i++) {
		struct visit *visit = &index->visits.items[i];
		const struct lock *lock = &survey.locks.items[visit->site];
		struct site site = site_as_visited(index, visit);
		if (!names_a_lock(&survey, lock, site.symbol))
			site = (struct site){ .user_stack = site.user_stack, .call = site.call };
		visit->site = KEYED_ITEM(&survey.site_keys, &index->sites,
					 KEY(lock->place, site.futex), site) -
			      index->sites.items;
	}
	VECTOR_EACH(seen, &index->waiters)
		seen->site = index->visits.items[seen->visit].site;
	name_files(index);
	keys_release(&survey.places);
	keys_release(&survey.lock_keys);
	keys_release(&survey.site_keys);
	free(survey.locks.items);
	tally_release(&survey.locks_at);
	tally_release(&survey.time_at);
}
