/* Finds out what each key means, and so gives whole spots their stacks. */
#include "analyzer/waits/sample_index.h"

struct survey {
	const struct map *stack_by_key;
	struct keys lock_keys;
	VECTOR(const char *) symbols; /* By stack and futex. */
};

struct map visits_stacks_by_key(const struct samples *samples)
{
	struct map stack_by_key = { 0 };
	VECTOR_EACH(sample, &samples->all) {
		if (!sample->key || sample->stack == NO_INDEX)
			continue;
		struct map_slot *meaning = map_claim(&stack_by_key, sample->key, sample->stack);
		if (meaning->value != sample->stack)
			meaning->value = NO_INDEX;
	}
	return stack_by_key;
}

static void survey_symbols(struct survey *survey, const struct samples *samples)
{
	VECTOR_EACH(sample, &samples->all)
		if (sample->key && sample->symbol)
			(void)KEYED_ITEM(&survey->lock_keys, &survey->symbols,
					 KEY(sample->stack, sample->futex), sample->symbol);
}

static struct wait_object object_at(const struct sample_index *index, const struct survey *survey,
				    const struct spot *spot, uint32_t stack)
{
	if (spot->kind != OBJECT_FUTEX)
		return (struct wait_object){ .file = timeline_path_of(index->timeline, spot) };
	uint32_t lock = keys_find(&survey->lock_keys, KEY(stack, spot->object));
	return (struct wait_object){ spot->object,
				     lock < survey->symbols.count ? survey->symbols.items[lock]
								  : NULL,
				     NULL };
}

static void visit_spot(struct sample_index *index, const struct survey *survey, uint32_t number)
{
	const struct spot *spot = &index->timeline->spots.items[number];
	uint32_t stack = spot->count ? map_get(survey->stack_by_key, spot->key) : NO_INDEX;
	index->visit_of_spot[number] = stack == NO_INDEX ? NO_INDEX : index->visits.count;
	if (stack != NO_INDEX)
		VECTOR_PUSH(&index->visits,
			    (struct visit){ spot->thread, stack, NO_INDEX, spot->count,
					    spot->wait_ns, object_at(index, survey, spot, stack),
					    .is_uninterruptible = spot->is_uninterruptible });
}

/* One that merely ends sooner does not: a polled stack has few registers to unwind with. */
static bool contradicts(struct stacks *stacks, uint32_t stack, uint32_t other)
{
	size_t depth, at, other_depth, other_at;
	const uint32_t *places = stacks_places(stacks, stack, &depth, &at);
	const uint32_t *others = stacks_places(stacks, other, &other_depth, &other_at);
	while (at < depth && other_at < other_depth)
		if (places[at++] != others[other_at++])
			return true;
	return false;
}

/* The kernel saw which file a wait was at, and the recorder only looked later. */
static void visit_sample(struct sample_index *index, struct wait_sample *seen)
{
	const struct timeline *timeline = index->timeline;
	const struct sample *sample = seen->sample;
	seen->visit = seen->spot == NO_INDEX ? NO_INDEX : index->visit_of_spot[seen->spot];
	if (seen->visit != NO_INDEX && contradicts(index->samples->stacks, seen->stack,
						   index->visits.items[seen->visit].stack)) {
		index->visits.items[seen->visit].has_exceptions = true;
	} else if (seen->visit != NO_INDEX) {
		seen->stack = index->visits.items[seen->visit].stack;
		seen->object = index->visits.items[seen->visit].object;
		return;
	}
	const char *path = seen->spot == NO_INDEX
				   ? NULL
				   : timeline_path_of(timeline, &timeline->spots.items[seen->spot]);
	seen->object = (struct wait_object){ sample->futex, sample->symbol, path ?: sample->file };
	seen->visit = index->visits.count;
	VECTOR_PUSH(
		&index->visits,
		(struct visit){ seen->thread, seen->stack, NO_INDEX, 1, segment_ns(&seen->wait),
				seen->object,
				.is_uninterruptible = seen->wait.flags & SEGMENT_UNINTERRUPTIBLE });
}

static int by_thread(const void *left, const void *right, void *context)
{
	const struct spot *spots = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return COMPARE(spots[a].thread, spots[b].thread) ?: COMPARE(a, b);
}

/* Equal paths must be equal pointers, wherever they were learnt. */
static void share_paths(struct sample_index *index)
{
	struct names *names = &index->paths;
	VECTOR_EACH(visit, &index->visits)
		if (visit->object.file)
			visit->object.file = names_keep(names, span_of(visit->object.file));
	VECTOR_EACH(seen, &index->waiters)
		seen->object.file = index->visits.items[seen->visit].object.file;
}

void visits_fill(struct sample_index *index, const struct map *stack_by_key)
{
	const struct timeline *timeline = index->timeline;
	struct survey survey = { .stack_by_key = stack_by_key };
	survey_symbols(&survey, index->samples);
	size_t spots = timeline->spots.count, next = 0;
	AUTO(free) uint32_t *order = NEW_ARRAY(uint32_t, spots);
	for (uint32_t i = 0; i < spots; i++)
		order[i] = i;
	qsort_r(order, spots, sizeof(*order), by_thread, timeline->spots.items);
	index->visit_of_spot = NEW_ARRAY(uint32_t, spots);
	index->visits_of = NEW_ARRAY(struct range, timeline->threads.count);
	for (uint32_t thread = 0; thread < timeline->threads.count; thread++) {
		index->visits_of[thread].first = index->visits.count;
		for (; next < spots && timeline->spots.items[order[next]].thread == thread; next++)
			visit_spot(index, &survey, order[next]);
		struct range waiters = index->waiters_of[thread];
		for (uint32_t i = waiters.first; i < waiters.end; i++)
			visit_sample(index, &index->waiters.items[i]);
		index->visits_of[thread].end = index->visits.count;
	}
	share_paths(index);
	keys_release(&survey.lock_keys);
	free(survey.symbols.items);
}
