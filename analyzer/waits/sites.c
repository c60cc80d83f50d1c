/* Decides which sampled waits are at the same site. */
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

static struct site site_as_sampled(const struct sample_index *index, const struct wait_sample *seen)
{
	struct stacks *stacks = index->samples->stacks;
	struct site site = { stacks_user_part(stacks, seen->stack),
			     stacks_call(stacks, seen->stack), seen->sample->futex,
			     seen->sample->symbol, NULL };
	/* A condition variable has two words, and its waiters use them in turn. */
	if (strcmp(sample_index_cause(index, seen->stack).name ?: "", "sync.condition") == 0)
		site.futex &= ~UINT64_C(7);
	return site;
}

static uint32_t survey_lock(struct survey *survey, const struct wait_sample *seen, struct site site)
{
	uint32_t stack = site.user_stack == NO_INDEX ? seen->stack : site.user_stack;
	uint32_t place = keys_number(&survey->places, KEY(stack, (uintptr_t)site.call));
	size_t known = survey->locks.count;
	struct lock *lock = KEYED_ITEM(&survey->lock_keys, &survey->locks, KEY(place, site.futex),
				       (struct lock){ place, .first_thread = seen->thread });
	lock->is_shared |= lock->first_thread != seen->thread;
	lock->wait_ns += segment_ns(&seen->wait);
	tally_add(&survey->locks_at, place, site.futex && survey->locks.count > known);
	tally_add(&survey->time_at, place, site.futex ? segment_ns(&seen->wait) : 0);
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
	VECTOR_EACH(seen, &index->waiters)
		tally_add(&asked, seen->site, seen->sample->file != NULL);
	VECTOR_EACH(seen, &index->waiters) {
		uint32_t answer =
			keys_number(&keys, KEY(seen->site, (uintptr_t)seen->sample->file));
		tally_add(&answers, answer, seen->sample->file != NULL);
		if (RATIO(tally_sum(&answers, answer), tally_sum(&asked, seen->site)) >=
		    FILE_AGREEMENT)
			index->sites.items[seen->site].file = seen->sample->file;
	}
}

void sites_fill(struct sample_index *index)
{
	struct survey survey = { 0 };
	/* Until it has its site, a sample holds the number of its lock there. */
	VECTOR_EACH(seen, &index->waiters)
		seen->site = survey_lock(&survey, seen, site_as_sampled(index, seen));
	for (size_t i = 0; survey.locks.items && i < index->waiters.count; i++) {
		struct wait_sample *seen = &index->waiters.items[i];
		const struct lock *lock = &survey.locks.items[seen->site];
		struct site site = site_as_sampled(index, seen);
		if (!names_a_lock(&survey, lock, site.symbol))
			site = (struct site){ .user_stack = site.user_stack, .call = site.call };
		seen->site = KEYED_ITEM(&survey.site_keys, &index->sites,
					KEY(lock->place, site.futex), site) -
			     index->sites.items;
	}
	name_files(index);
	keys_release(&survey.places);
	keys_release(&survey.lock_keys);
	keys_release(&survey.site_keys);
	free(survey.locks.items);
	tally_release(&survey.locks_at);
	tally_release(&survey.time_at);
}
