/* Moves the hosts' renumbered timelines, and their samples, into one of each. */
#include "analyzer/hosts/join_parts.h"
#include "analyzer/symbols/borrow.h"

/* What the items own goes with them. */
#define MOVE_ITEMS(to, from, first)                                 \
	do {                                                        \
		for (size_t i_ = (first); i_ < (from)->count; i_++) \
			VECTOR_PUSH(to, (from)->items[i_]);         \
		(from)->count = 0;                                  \
	} while (0)

/* Each host numbers its files and its stacks by itself. */
static void share_spots(struct joining *joining, const struct part *part)
{
	struct timeline *whole = joining->whole;
	VECTOR_EACH(spot, &part->timeline->spots) {
		spot->key = joining_number(&joining->stack_keys, part->host, spot->key);
		if (spot->kind != OBJECT_FILE)
			continue;
		const char *path = timeline_path_of(part->timeline, spot);
		spot->object = joining_number(&joining->files, part->host, spot->object);
		if (path)
			map_set(&whole->path_by_file, spot->object,
				names_number(&whole->names, span_of(path)));
	}
}

/* A progress point is one thing, on however many hosts it is passed. */
static void share_marks(struct timeline *whole, struct timeline *own)
{
	VECTOR_EACH(point, &own->progress)
		point->name = names_keep(&whole->names, span_of(point->name));
}

/* The whole was seen for as long as any host was, and is as doubtful as the worst. */
static void add_host(struct joining *joining, const struct part *part)
{
	struct timeline *whole = joining->whole, *own = part->timeline;
	struct host host = own->hosts.items[0];
	host.name = joining->messages->hosts.items[part->host].input->name;
	host.clock = *part->clock;
	host.first_cpu += part->first.cpu;
	host.end_cpu += part->first.cpu;
	host.names = own->names;
	own->names = (struct names){ 0 };
	host.tier = part->tier;
	host.withheld_ns = part->blindness.shared_ns;
	host.lost_ns = GREATER(host.lost_ns, part->blindness.lost_ns);
	VECTOR_PUSH(&whole->hosts, host);
	timeline_add_to_tier(whole, part->host);
	whole->cpu_busy_ns += own->cpu_busy_ns;
	whole->lost_ns = GREATER(whole->lost_ns, host.lost_ns);
	if (own->trust.level > whole->trust.level)
		whole->trust = own->trust;
	if (own->observed_ns <= whole->observed_ns)
		return;
	whole->observed_ns = LESSER(own->observed_ns, whole->to_ns - whole->from_ns);
	whole->observed.count = 0;
	MOVE_ITEMS(&whole->observed, &own->observed, 0);
}

/* Within a tier, equal names are equal pointers. */
static void share_names(struct timeline *whole, const struct part *part)
{
	uint32_t first = whole->tiers.items[part->tier].hosts.items[0];
	struct names *names = &whole->hosts.items[first].names;
	VECTOR_EACH(thread, &part->timeline->threads) {
		thread->name = names_keep(names, span_of(thread->name));
		VECTOR_EACH(scope, &thread->scopes)
			scope->name = names_keep(names, span_of(scope->name));
	}
}

/* A source's label names its tier, or its two. The busiest of each label stands for all. */
void join_liken_sources(struct timeline *whole)
{
	SCOPED(names_release) struct names labels = { 0 };
	SCOPED(map_release) struct map busiest = { 0 };
	AUTO(free) uint64_t *keys = NEW_ARRAY(uint64_t, whole->sources.count);
	for (uint32_t i = 0; i < whole->sources.count; i++) {
		const struct source *source = &whole->sources.items[i];
		keys[i] = map_pair(source->kind, names_number(&labels, span_of(source->label)));
		if (source->wire) {
			uint32_t a = whole->hosts.items[source->wire->hosts[0]].tier,
				 b = whole->hosts.items[source->wire->hosts[1]].tier;
			keys[i] = map_pair(KIND_COUNT + LESSER(a, b), GREATER(a, b));
		}
		uint32_t *best = &map_claim(&busiest, keys[i], i)->value;
		*best = source->operations > whole->sources.items[*best].operations ? i : *best;
	}
	for (uint32_t i = 0; i < whole->sources.count; i++)
		whole->sources.items[i].like_ordinal = map_get(&busiest, keys[i]) + 1;
}

void join_merge(struct joining *joining, struct part *part)
{
	struct timeline *whole = joining->whole, *own = part->timeline;
	share_spots(joining, part);
	share_marks(whole, own);
	add_host(joining, part);
	share_names(whole, part);
	MOVE_ITEMS(&whole->threads, &own->threads, 0);
	MOVE_ITEMS(&whole->processes, &own->processes, 0);
	MOVE_ITEMS(&whole->sources, &own->sources, SHARED_SOURCES);
	MOVE_ITEMS(&whole->work, &own->work, 0);
	MOVE_ITEMS(&whole->cpus, &own->cpus, 0);
	MOVE_ITEMS(&whole->spots, &own->spots, 0);
	MOVE_ITEMS(&whole->peers, &own->peers, 0);
	MOVE_ITEMS(&whole->tcp_stalls, &own->tcp_stalls, 0);
	MOVE_ITEMS(&whole->endpoints, &own->endpoints, 0);
	MOVE_ITEMS(&whole->pickups, &own->pickups, 0);
	MOVE_ITEMS(&whole->cgroups, &own->cgroups, 0);
	MOVE_ITEMS(&whole->progress, &own->progress, 0);
	timeline_free(TAKE(part->timeline));
}

static uint32_t borrowed(const index_vector *numbers, uint32_t stack)
{
	return stack < numbers->count ? numbers->items[stack] : NO_INDEX;
}

static void add_samples(struct joining *joining, const struct part *part, struct samples *all)
{
	struct samples *own = part->samples;
	SCOPED(vector_release)
	index_vector numbers = stacks_borrow(
		all->stacks, own->stacks,
		joining->whole->tiers.items[part->tier].hosts.count > 1 ? part->tier : NO_INDEX);
	VECTOR_EACH(sample, &own->all) {
		sample->time_ns = clock_to_shared(part->clock, sample->time_ns);
		sample->host = part->host;
		sample->stack = borrowed(&numbers, sample->stack);
		sample->key = joining_number(&joining->stack_keys, part->host, sample->key);
	}
	VECTOR_EACH(dump, &own->dumps) {
		dump->start_ns = clock_to_shared(part->clock, dump->start_ns);
		dump->end_ns = clock_to_shared(part->clock, dump->end_ns);
		dump->host = part->host;
		dump->first += all->tasks.count;
		dump->end += all->tasks.count;
	}
	VECTOR_EACH(task, &own->tasks)
		task->stack = borrowed(&numbers, task->stack);
	MOVE_ITEMS(&all->all, &own->all, 0);
	MOVE_ITEMS(&all->dumps, &own->dumps, 0);
	MOVE_ITEMS(&all->tasks, &own->tasks, 0);
	free(TAKE(own->all.items));
	free(TAKE(own->tasks.items));
}

struct samples *join_samples(struct joining *joining)
{
	struct samples *all = NEW(struct samples);
	all->stacks = stacks_for_borrowing();
	for (size_t i = 0; i < joining->messages->hosts.count; i++) {
		add_samples(joining, &joining->parts[i], all);
		VECTOR_PUSH(&all->of_host, TAKE(joining->parts[i].samples));
	}
	samples_sort(all);
	return all;
}
