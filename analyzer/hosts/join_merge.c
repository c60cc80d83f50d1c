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
	VECTOR_PUSH(&whole->hosts, host);
	whole->cpu_busy_ns += own->cpu_busy_ns;
	whole->lost_ns = GREATER(whole->lost_ns, own->lost_ns);
	if (own->trust.level > whole->trust.level)
		whole->trust = own->trust;
	if (own->observed_ns <= whole->observed_ns)
		return;
	whole->observed_ns = LESSER(own->observed_ns, whole->to_ns - whole->from_ns);
	whole->observed.count = 0;
	MOVE_ITEMS(&whole->observed, &own->observed, 0);
}

void join_merge(struct joining *joining, struct part *part)
{
	struct timeline *whole = joining->whole, *own = part->timeline;
	share_spots(joining, part);
	share_marks(whole, own);
	add_host(joining, part);
	MOVE_ITEMS(&whole->threads, &own->threads, 0);
	MOVE_ITEMS(&whole->processes, &own->processes, 0);
	MOVE_ITEMS(&whole->sources, &own->sources, SHARED_SOURCES);
	MOVE_ITEMS(&whole->work, &own->work, 0);
	MOVE_ITEMS(&whole->cpus, &own->cpus, 0);
	MOVE_ITEMS(&whole->spots, &own->spots, 0);
	MOVE_ITEMS(&whole->peers, &own->peers, 0);
	MOVE_ITEMS(&whole->tcp_stalls, &own->tcp_stalls, 0);
	MOVE_ITEMS(&whole->endpoints, &own->endpoints, 0);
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
	SCOPED(vector_release) index_vector numbers = stacks_borrow(all->stacks, own->stacks);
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
