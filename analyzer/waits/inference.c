#include "analyzer/waits/inference.h"

/* Waits under about 16 us are all alike; above that, each class of length spans a factor of 4. */
enum {
	SHORTEST_BITS = 14,
	LENGTH_CLASSES = 26
};

/* A sampled wait, which lends its site to those like it. */
struct stack_source {
	uint32_t family, length_class;
	int64_t start_ns;
	uint32_t site, stack;
};

/* The waits of one group for one waker, that are alike in what the kernel told of them. */
struct family {
	struct range sources[LENGTH_CLASSES];
	uint32_t hints[LENGTH_CLASSES];
};

struct inference {
	const struct sample_index *index;
	const struct groups *groups;
	struct keys family_keys;
	VECTOR(struct family) families;
	VECTOR(struct stack_source) sources;
	struct keys interpreted_keys; /* A thread and the start of its wait. */
	index_vector interpreted_stacks;
};

static const char *scope_of(const struct inference *inference, uint32_t index,
			    const struct segment *wait)
{
	const struct thread *thread = &inference->index->timeline->threads.items[index];
	return thread->scopes.count ? thread_scope_at(thread, wait->start_ns) : NULL;
}

struct family_key {
	uint32_t group, waker;
	uint32_t manner, likeness;
	const char *scope;
};

static struct family_key family_key(const struct inference *inference, uint32_t thread,
				    const struct segment *wait)
{
	uint32_t waker = groups_actor(inference->groups, wait->other);
	return (struct family_key){ inference->groups->of[thread], waker,
				    wait->flags & (SEGMENT_UNINTERRUPTIBLE | SEGMENT_SPIN), 0,
				    scope_of(inference, thread, wait) };
}

static uint32_t length_class_of(const struct segment *wait)
{
	uint64_t length = (uint64_t)segment_ns(wait) >> SHORTEST_BITS;
	return length ? (65 - __builtin_clzll(length)) / 2 : 0;
}

static int by_likeness(const void *left, const void *right)
{
	const struct stack_source *a = left, *b = right;
	return COMPARE(a->family, b->family)
		       ?: COMPARE(a->length_class, b->length_class)
		       ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->stack, b->stack);
}

static struct family_key with_key_of(const struct spot *spot)
{
	return (struct family_key){ .group = NO_INDEX, .likeness = spot->key };
}

static struct family_key in_call_of(struct family_key key, const struct spot *spot)
{
	key.likeness = spot->call + 2;
	return key;
}

/* For an interpreter's frames: the waits of one group, for one waker, at one native place. */
static struct family_key at_site_of(const struct inference *inference, uint32_t thread,
				    const struct segment *wait, const struct placement *native)
{
	struct family_key key = family_key(inference, thread, wait);
	key.manner = NO_INDEX;
	key.likeness = native->site;
	/* Where a thread waits for the interpreter's lock has nothing to do with who has it. */
	if (cause_is(sample_index_cause(inference->index, native->stack).name, CAUSE_NAME_OF_GIL))
		key.waker = ACTOR_UNKNOWN;
	return key;
}

static void add_source(struct inference *inference, const struct wait_sample *seen,
		       struct family_key key)
{
	const struct family *family = KEYED_ITEM(&inference->family_keys, &inference->families,
						 KEY_OF(key), (struct family){ 0 });
	VECTOR_PUSH(&inference->sources,
		    (struct stack_source){ family - inference->families.items,
					   length_class_of(&seen->wait), seen->wait.start_ns,
					   seen->site, seen->stack });
}

static void sort_sources(struct inference *inference)
{
	VECTOR_SORT(&inference->sources, by_likeness);
	VECTOR_EACH(family, &inference->families)
		*family = (struct family){ 0 };
	VECTOR_EACH(source, &inference->sources)
		range_extend(
			&inference->families.items[source->family].sources[source->length_class],
			source - inference->sources.items);
}

static struct placement place_natively(const struct inference *inference, uint32_t thread,
				       const struct cursor *cursor);

static void add_interpreted(struct inference *inference, const struct interpreted_sample *sample)
{
	const struct track *track =
		&inference->index->timeline->threads.items[sample->thread].track;
	struct cursor cursor = { 0 };
	if (!sample->is_waiting || !track_seek(track, &cursor, sample->time_ns) ||
	    keys_number(&inference->interpreted_keys,
			KEY(sample->thread, cursor.segment.start_ns)) <
		    inference->interpreted_stacks.count)
		return;
	VECTOR_PUSH(&inference->interpreted_stacks, sample->stack);
	struct placement native = place_natively(inference, sample->thread, &cursor);
	struct wait_sample seen = { cursor.segment, sample->thread, sample->stack,
				    .site = NO_INDEX };
	if (native.site != NO_INDEX)
		add_source(inference, &seen,
			   at_site_of(inference, sample->thread, &cursor.segment, &native));
}

struct inference *inference_new(const struct sample_index *index, const struct groups *groups)
{
	struct inference *inference = NEW(struct inference);
	inference->index = index;
	inference->groups = groups;
	VECTOR_EACH(seen, &index->waiters) {
		struct family_key key = family_key(inference, seen->thread, &seen->wait);
		add_source(inference, seen, key);
		if (seen->spot == NO_INDEX)
			continue;
		const struct spot *spot = &index->timeline->spots.items[seen->spot];
		add_source(inference, seen, in_call_of(key, spot));
		if (spot->key && index->visit_of_spot[seen->spot] == NO_INDEX)
			add_source(inference, seen, with_key_of(spot));
	}
	sort_sources(inference);
	VECTOR_EACH(sample, &index->interpreted)
		add_interpreted(inference, sample);
	if (inference->interpreted_stacks.count)
		sort_sources(inference);
	return inference;
}

void inference_free(struct inference *inference)
{
	if (!inference)
		return;
	keys_release(&inference->family_keys);
	free(inference->families.items);
	free(inference->sources.items);
	keys_release(&inference->interpreted_keys);
	free(inference->interpreted_stacks.items);
	free(inference);
}

/* A wait far longer than any that was sampled may be a rare stall with a cause of its own. */
static uint32_t likest_class(const struct family *family, uint32_t length_class)
{
	if (family->sources[length_class].end)
		return length_class;
	if (length_class && family->sources[length_class - 1].end)
		return length_class - 1;
	while (length_class + 1 < LENGTH_CLASSES && !family->sources[length_class].end)
		length_class++;
	return length_class;
}

/* Taking the nearest in time shares waits out in proportion, and follows phases. */
static const struct stack_source *nearest_source(const struct inference *inference,
						 struct family *family, const struct segment *wait)
{
	uint32_t length_class = likest_class(family, length_class_of(wait));
	struct range range = family->sources[length_class];
	if (!range.end)
		return NULL;
	const struct stack_source *sources = inference->sources.items;
	uint32_t at = FIRST_WHERE_NEAR(&family->hints[length_class], i, range.first, range.end - 1,
				       sources[i].start_ns >= wait->start_ns);
	return &sources[at - (at > range.first && wait->start_ns - sources[at - 1].start_ns <
							  sources[at].start_ns - wait->start_ns)];
}

static const struct stack_source *borrow(const struct inference *inference, struct family_key key,
					 const struct segment *wait)
{
	uint32_t family = keys_find(&inference->family_keys, KEY_OF(key));
	return family == NO_INDEX
		       ? NULL
		       : nearest_source(inference, &inference->families.items[family], wait);
}

/* spot may be NULL. */
static struct placement infer(const struct inference *inference, uint32_t thread,
			      const struct segment *wait, const struct spot *spot)
{
	const struct wait_sample *seen = sample_index_find(inference->index, thread, wait);
	if (seen)
		return (struct placement){ seen->site, seen->stack, .is_sampled = true };
	const struct stack_source *source =
		spot && spot->key ? borrow(inference, with_key_of(spot), wait) : NULL;
	/* That nothing was seen to end two waits does not make them alike. */
	if (!source && wait->other != ACTOR_UNKNOWN) {
		struct family_key key = family_key(inference, thread, wait);
		source = borrow(inference, spot ? in_call_of(key, spot) : key, wait);
	}
	return source ? (struct placement){ .site = source->site, .stack = source->stack }
		      : NOWHERE;
}

static struct placement place_natively(const struct inference *inference, uint32_t thread,
				       const struct cursor *cursor)
{
	const struct sample_index *index = inference->index;
	uint32_t ordinal =
		thread_wait_facts(&index->timeline->threads.items[thread], cursor).spot_ordinal;
	uint32_t visit = ordinal ? index->visit_of_spot[ordinal - 1] : NO_INDEX;
	if (visit != NO_INDEX && !(index->visits.items[visit].has_exceptions &&
				   sample_index_find(index, thread, &cursor->segment)))
		return (struct placement){ index->visits.items[visit].site,
					   index->visits.items[visit].stack, .is_sampled = true };
	return infer(inference, thread, &cursor->segment,
		     ordinal ? &index->timeline->spots.items[ordinal - 1] : NULL);
}

/* The site stays the native one, which every wait has. Only some were in a dump. */
static void add_interpreters_frames(const struct inference *inference, uint32_t thread,
				    const struct segment *wait, struct placement *place)
{
	uint32_t own = keys_find(&inference->interpreted_keys, KEY(thread, wait->start_ns));
	const struct stack_source *source =
		own == NO_INDEX && place->site != NO_INDEX
			? borrow(inference, at_site_of(inference, thread, wait, place), wait)
			: NULL;
	if (own == NO_INDEX && !source)
		return;
	place->is_sampled = !source;
	place->stack =
		stacks_join(inference->index->samples->stacks, place->stack,
			    source ? source->stack : inference->interpreted_stacks.items[own]);
}

void inference_place(struct inference *inference, uint32_t thread, const struct cursor *cursor,
		     struct placement *place_out)
{
	*place_out = place_natively(inference, thread, cursor);
	if (inference->interpreted_stacks.count)
		add_interpreters_frames(inference, thread, &cursor->segment, place_out);
	place_out->scope = scope_of(inference, thread, &cursor->segment);
}
