#include "analyzer/symbols/relevance.h"

#include "analyzer/formats/spaces.h"
#include "common/units.h"

/* A server that the target calls is no part of it, but is among the twenty busiest programs. */
#define LEAST_SHARE 0.05

static void find_targets(const struct samples_file *file, const struct recording *metadata,
			 struct map *targets)
{
	VECTOR_EACH(pid, &metadata->target_pids)
		map_set(targets, (uint32_t)*pid, 0);
	VECTOR_EACH(change, &file->changes)
		if (change->kind == CHANGE_FORK &&
		    map_get(targets, (uint32_t)change->parent_pid) != NO_INDEX)
			map_set(targets, (uint32_t)change->pid, 0);
}

/* Gives each space its share of the samples, and a target's space all of them. */
static void weigh_spaces(const struct spaces *spaces, struct samples_file *file,
			 const struct map *targets, double *shares)
{
	AUTO(free) bool *is_target = NEW_ARRAY(bool, spaces->all.count);
	size_t total = 0;
	struct recorded_sample sample;
	struct error *err;
	for (bool more; !(err = samples_file_next(file, &sample, &more)) && more;) {
		uint32_t space = spaces_view(spaces, sample.pid, sample.time_ns).space;
		if (space == NO_INDEX || sample.dump)
			continue;
		is_target[space] |= map_get(targets, (uint32_t)sample.pid) != NO_INDEX;
		/* Where there is a target, others do not matter for having many threads asleep. */
		bool counts = sample.kind != SAMPLE_POLLED || !targets->count;
		total += counts;
		shares[space] += counts;
	}
	/* Unwinding will meet the same damage, and report it. */
	error_free(err);
	for (size_t i = 0; i < spaces->all.count; i++)
		shares[i] = is_target[i] ? 1 : RATIO(shares[i], total);
}

void relevance_mark(struct objects *objects, struct samples_file *file,
		    const struct recording *metadata)
{
	SCOPED(spaces_release) struct spaces spaces;
	spaces_init(&spaces, file);
	SCOPED(map_release) struct map targets = { 0 };
	find_targets(file, metadata, &targets);
	AUTO(free) double *of_space = NEW_ARRAY(double, spaces.all.count);
	AUTO(free) double *of_object = NEW_ARRAY(double, objects->all.count);
	AUTO(free)
	const struct space **counted = NEW_ARRAY(const struct space *, objects->all.count);
	weigh_spaces(&spaces, file, &targets, of_space);
	VECTOR_EACH(change, &file->changes) {
		uint32_t space = spaces_view(&spaces, change->pid, change->time_ns).space;
		if (space != NO_INDEX && of_space[space] >= LEAST_SHARE)
			map_set(&objects->relevant_pids, (uint32_t)change->pid, 0);
	}
	/* A child has its parent's mappings, and comes after it. */
	for (size_t i = spaces.all.count; i--;) {
		const struct space *space = &spaces.all.items[i];
		if (space->parent != NO_INDEX)
			of_space[space->parent] += of_space[i];
		VECTOR_EACH(mapping, &space->mappings) {
			struct object *object = objects_find(objects, (*mapping)->object);
			if (!object || counted[object->number] == space)
				continue;
			counted[object->number] = space;
			of_object[object->number] += of_space[i];
			object->is_relevant = of_object[object->number] >= LEAST_SHARE;
		}
	}
}
