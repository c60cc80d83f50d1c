#include "analyzer/graph/sites.h"

#include "analyzer/graph/graph.h"

/* Waits under about 16 us are all alike; above that, each class of length spans a factor of 4. */
enum {
	SHORTEST_BITS = 14,
	LENGTH_CLASSES = 26
};

/* A sampled wait, which lends its site to those like it. */
struct donor {
	uint32_t family, length_class;
	int64_t start_ns;
	uint32_t site, stack;
};

/* The waits of one group for one waker. */
struct family {
	struct range donors[LENGTH_CLASSES];
	uint32_t hints[LENGTH_CLASSES];
};

struct sites {
	const struct graph *graph;
	struct keys family_keys;
	VECTOR(struct family) families;
	VECTOR(struct donor) donors;
	uint32_t sighting_hint;
};

static const char *scope_of(const struct graph *graph, uint32_t index, const struct segment *wait)
{
	const struct thread *thread = &graph->timeline->threads.items[index];
	return thread->scopes.count ? thread_scope_at(thread, wait->start_ns) : NULL;
}

struct family_key {
	uint32_t vertex, waker;
	uint64_t manner;
	const char *scope;
};

static struct family_key family_key(const struct graph *graph, uint32_t thread,
				    const struct segment *wait)
{
	uint32_t waker = actor_is_thread(wait->other)
				 ? actor_of_thread(graph_vertex_of(graph, wait->other))
				 : wait->other;
	return (struct family_key){ graph->vertex_of_thread[thread], waker,
				    wait->flags & (SEGMENT_UNINTERRUPTIBLE | SEGMENT_SPIN),
				    scope_of(graph, thread, wait) };
}

static uint32_t length_class_of(const struct segment *wait)
{
	uint64_t length = (uint64_t)segment_ns(wait) >> SHORTEST_BITS;
	return length ? (65 - __builtin_clzll(length)) / 2 : 0;
}

static int by_likeness(const void *left, const void *right)
{
	const struct donor *a = left, *b = right;
	return COMPARE(a->family, b->family)
		       ?: COMPARE(a->length_class, b->length_class)
		       ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->stack, b->stack);
}

struct sites *sites_learn(const struct graph *graph)
{
	struct sites *sites = NEW(struct sites);
	sites->graph = graph;
	VECTOR_EACH(seen, &graph->sightings->waiters) {
		struct family_key key = family_key(graph, seen->thread, &seen->wait);
		const struct family *family = KEYED_ITEM(&sites->family_keys, &sites->families,
							 KEY_OF(key), (struct family){ 0 });
		VECTOR_PUSH(&sites->donors,
			    (struct donor){ family - sites->families.items,
					    length_class_of(&seen->wait), seen->wait.start_ns,
					    seen->site, seen->stack });
	}
	VECTOR_SORT(&sites->donors, by_likeness);
	VECTOR_EACH(donor, &sites->donors)
		range_extend(&sites->families.items[donor->family].donors[donor->length_class],
			     donor - sites->donors.items);
	return sites;
}

void sites_free(struct sites *sites)
{
	if (!sites)
		return;
	keys_release(&sites->family_keys);
	free(sites->families.items);
	free(sites->donors.items);
	free(sites);
}

/* A wait far longer than any that was sampled may be a rare stall with a cause of its own. */
static uint32_t likest_class(const struct family *family, uint32_t length_class)
{
	if (family->donors[length_class].end)
		return length_class;
	if (length_class && family->donors[length_class - 1].end)
		return length_class - 1;
	while (length_class + 1 < LENGTH_CLASSES && !family->donors[length_class].end)
		length_class++;
	return length_class;
}

/* Taking the nearest in time shares waits out in proportion, and follows phases. */
static const struct donor *nearest_donor(const struct sites *sites, struct family *family,
					 const struct segment *wait)
{
	uint32_t length_class = likest_class(family, length_class_of(wait));
	struct range range = family->donors[length_class];
	if (!range.end)
		return NULL;
	const struct donor *donors = sites->donors.items;
	uint32_t at = FIRST_WHERE_NEAR(&family->hints[length_class], i, range.first, range.end - 1,
				       donors[i].start_ns >= wait->start_ns);
	return &donors[at - (at > range.first && wait->start_ns - donors[at - 1].start_ns <
							 donors[at].start_ns - wait->start_ns)];
}

static const struct sighting *sighting_of(struct sites *sites, uint32_t thread,
					  const struct segment *wait)
{
	const struct sightings *sightings = sites->graph->sightings;
	const struct sighting *waiters = sightings->waiters.items;
	struct range range = sightings->waiters_of[thread];
	uint32_t at = FIRST_WHERE_NEAR(&sites->sighting_hint, i, range.first, range.end,
				       waiters[i].wait.start_ns >= wait->start_ns);
	return at < range.end && waiters[at].wait.start_ns == wait->start_ns ? &waiters[at] : NULL;
}

void sites_place(struct sites *sites, uint32_t thread, const struct segment *wait,
		 struct placement *place_out)
{
	struct family_key key = family_key(sites->graph, thread, wait);
	uint32_t family = keys_find(&sites->family_keys, KEY_OF(key));
	const struct sighting *seen = family == NO_INDEX ? NULL : sighting_of(sites, thread, wait);
	/* That nothing was seen to end two waits does not make them alike. */
	const struct donor *donor =
		family == NO_INDEX || seen || wait->other == ACTOR_UNKNOWN
			? NULL
			: nearest_donor(sites, &sites->families.items[family], wait);
	place_out->site = seen ? seen->site : donor ? donor->site : NO_INDEX;
	place_out->stack = seen ? seen->stack : donor ? donor->stack : NO_INDEX;
	place_out->is_sampled = seen;
	place_out->scope = key.scope;
}
