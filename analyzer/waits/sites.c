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
	uint32_t first_thread;
	bool is_shared;
	int64_t wait_ns;
};

struct survey {
	struct sample_index *index;
	struct keys places, lock_keys;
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
	if (site.futex &&
	    strcmp(sample_index_cause(index, seen->stack).name ?: "", "sync.condition") == 0)
		site.futex &= ~UINT64_C(7);
	return site;
}

static uint32_t place_of(struct survey *survey, const struct wait_sample *seen,
			 const struct site *site)
{
	uint32_t stack = site->user_stack == NO_INDEX ? seen->stack : site->user_stack;
	return keys_number(&survey->places, KEY(stack, (uintptr_t)site->call));
}

static struct lock *lock_of(struct survey *survey, const struct wait_sample *seen,
			    const struct site *site)
{
	return KEYED_ITEM(&survey->lock_keys, &survey->locks,
			  KEY(place_of(survey, seen, site), site->futex),
			  (struct lock){ .first_thread = seen->thread });
}

static void survey_lock(struct survey *survey, const struct wait_sample *seen,
			const struct site *site)
{
	size_t known = survey->locks.count;
	struct lock *lock = lock_of(survey, seen, site);
	lock->is_shared |= lock->first_thread != seen->thread;
	lock->wait_ns += segment_ns(&seen->wait);
	tally_add(&survey->locks_at, place_of(survey, seen, site), survey->locks.count > known);
	tally_add(&survey->time_at, place_of(survey, seen, site), segment_ns(&seen->wait));
}

/* Many runtimes park each thread on a futex of its own, whose address says nothing. */
static bool names_a_lock(struct survey *survey, const struct wait_sample *seen,
			 const struct site *site)
{
	const struct lock *lock = lock_of(survey, seen, site);
	int64_t locks = tally_sum(&survey->locks_at, place_of(survey, seen, site));
	if (locks > 1 && !lock->is_shared && !site->symbol)
		return false;
	return locks <= FEW_LOCKS ||
	       RATIO(lock->wait_ns, tally_sum(&survey->time_at, place_of(survey, seen, site))) >=
		       HOT_LOCK_SHARE;
}

static void name_files(struct sample_index *index)
{
	SCOPED(tally_release) struct tally asked = { 0 };
	SCOPED(tally_release) struct tally answers = { 0 };
	SCOPED(keys_release) struct keys keys = { 0 };
	VECTOR_EACH(seen, &index->waiters) {
		tally_add(&asked, seen->site, seen->sample->file != NULL);
		tally_add(&answers,
			  keys_number(&keys, KEY(seen->site, (uintptr_t)seen->sample->file)), 1);
	}
	VECTOR_EACH(seen, &index->waiters) {
		const char *file = seen->sample->file;
		int64_t agreeing =
			tally_sum(&answers, keys_find(&keys, KEY(seen->site, (uintptr_t)file)));
		if (file && RATIO(agreeing, tally_sum(&asked, seen->site)) >= FILE_AGREEMENT)
			index->sites.items[seen->site].file = file;
	}
}

void sites_fill(struct sample_index *index)
{
	struct survey survey = { .index = index };
	AUTO(free) struct site *sampled = NEW_ARRAY(struct site, index->waiters.count);
	for (size_t i = 0; i < index->waiters.count; i++) {
		sampled[i] = site_as_sampled(index, &index->waiters.items[i]);
		if (sampled[i].futex)
			survey_lock(&survey, &index->waiters.items[i], &sampled[i]);
	}
	SCOPED(keys_release) struct keys site_keys = { 0 };
	for (size_t i = 0; i < index->waiters.count; i++) {
		struct wait_sample *seen = &index->waiters.items[i];
		struct site site = sampled[i];
		if (site.futex && !names_a_lock(&survey, seen, &site))
			site = (struct site){ .user_stack = site.user_stack, .call = site.call };
		const struct site *kept =
			KEYED_ITEM(&site_keys, &index->sites,
				   KEY(place_of(&survey, seen, &site), site.futex), site);
		seen->site = kept - index->sites.items;
	}
	name_files(index);
	keys_release(&survey.places);
	keys_release(&survey.lock_keys);
	free(survey.locks.items);
	tally_release(&survey.locks_at);
	tally_release(&survey.time_at);
}
