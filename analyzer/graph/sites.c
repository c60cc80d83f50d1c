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
};

struct sites {
	const struct graph *graph;
	struct map family_by_key;
	VECTOR(struct family) families;
	VECTOR(struct donor) donors;
};

static uint64_t family_key(const struct graph *graph, uint32_t thread, const struct segment *wait)
{
	uint32_t waker = actor_is_thread(wait->other)
				 ? actor_of_thread(graph_vertex_of(graph, wait->other))
				 : wait->other;
	uint32_t manner = wait->flags & (SEGMENT_UNINTERRUPTIBLE | SEGMENT_SPIN);
	const char *scope =
		thread_scope_at(&graph->timeline->threads.items[thread], wait->start_ns);
	return hash_mix(hash_mix(manner + 1, map_pair(graph->vertex_of_thread[thread], waker)),
			(uintptr_t)scope);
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
		const struct family *family = MAP_ITEM(&sites->family_by_key, &sites->families,
						       family_key(graph, seen->thread, &seen->wait),
						       (struct family){ 0 });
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
	map_release(&sites->family_by_key);
	free(sites->families.items);
	free(sites->donors.items);
	free(sites);
}

/* A wait far longer than any that was sampled may be a rare stall with a cause of its own. */
static struct range likest_donors(const struct family *family, uint32_t length_class)
{
	if (family->donors[length_class].end)
		return family->donors[length_class];
	if (length_class && family->donors[length_class - 1].end)
		return family->donors[length_class - 1];
	while (length_class + 1 < LENGTH_CLASSES && !family->donors[length_class].end)
		length_class++;
	return family->donors[length_class];
}

static struct placement find_site(const struct sites *sites, uint32_t thread,
				  const struct segment *wait)
{
	const struct placement nowhere = { NO_INDEX, NO_INDEX, false, NULL };
	uint32_t family = map_get(&sites->family_by_key, family_key(sites->graph, thread, wait));
	if (family == NO_INDEX)
		return nowhere;
	const struct sighting *seen = sightings_of_wait(sites->graph->sightings, thread, wait);
	if (seen)
		return (struct placement){ seen->site, seen->stack, true, NULL };
	/* That nothing was seen to end two waits does not make them alike. */
	struct range range = likest_donors(&sites->families.items[family], length_class_of(wait));
	if (!range.end || wait->other == ACTOR_UNKNOWN)
		return nowhere;

	/* Taking the nearest in time shares waits out in proportion, and follows phases. */
	const struct donor *donors = sites->donors.items;
	uint32_t at =
		FIRST_WHERE(i, range.first, range.end - 1, donors[i].start_ns >= wait->start_ns);
	if (at > range.first &&
	    wait->start_ns - donors[at - 1].start_ns < donors[at].start_ns - wait->start_ns)
		at--;
	return (struct placement){ donors[at].site, donors[at].stack, false, NULL };
}

struct placement sites_place(const struct sites *sites, uint32_t thread, const struct segment *wait)
{
	struct placement place = find_site(sites, thread, wait);
	place.scope =
		thread_scope_at(&sites->graph->timeline->threads.items[thread], wait->start_ns);
	return place;
}
