#include "analyzer/report/pictures/flame.h"

static uint32_t descend(struct flame *flame, uint32_t parent, const char *text,
			enum flame_kind kind, int64_t time_ns)
{
	uint32_t name = names_number(&flame->names, span_of(text));
	struct flame_node *node =
		MAP_ITEM(&flame->child_by_key, &flame->nodes, map_pair(parent, name << 2 | kind),
			 (struct flame_node){ .parent = parent, .name = name, .kind = kind });
	node->total_ns += time_ns;
	return node - flame->nodes.items;
}

static void add_sample(struct flame *flame, struct stacks *stacks,
		       const struct profile_sample *sample)
{
	uint32_t node = descend(flame, NO_INDEX, "all", FLAME_LABEL, sample->time_ns);
	ARRAY_EACH(root, sample->roots)
		if (*root)
			node = descend(flame, node, *root, FLAME_LABEL, sample->time_ns);
	const frame_vector *frames =
		sample->stack == NO_INDEX ? NULL : stacks_outline(stacks, sample->stack);
	for (size_t i = frames ? frames->count : 0; i--;)
		node = descend(flame, node, frames->items[i].function,
			       frames->items[i].in_kernel ? FLAME_KERNEL : FLAME_USER,
			       sample->time_ns);
	node = descend(flame, node, sample->leaf, FLAME_LABEL, sample->time_ns);
	flame->nodes.items[node].own_ns += sample->time_ns;
}

struct flame flame_make(const struct result *result, enum profile_kind kind)
{
	SCOPED(profile_release) struct profile profile = profile_make(result, kind);
	struct flame flame = { 0 };
	VECTOR_EACH(sample, &profile.samples)
		add_sample(&flame, profile.stacks, sample);
	return flame;
}

void flame_release(struct flame *flame)
{
	free(flame->nodes.items);
	map_release(&flame->child_by_key);
	names_release(&flame->names);
}

int64_t flame_cutoff_ns(const struct flame *flame, size_t most)
{
	if (flame->nodes.count <= most)
		return 0;
	SCOPED(tally_release) struct tally totals = { 0 };
	for (size_t i = 0; i < flame->nodes.count; i++)
		tally_add(&totals, i, flame->nodes.items[i].total_ns);
	tally_sort(&totals);
	return totals.entries.items[most].sum;
}
