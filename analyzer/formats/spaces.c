#include "analyzer/formats/spaces.h"

static uint32_t latest_of(const struct spaces *spaces, int32_t pid)
{
	return map_get(&spaces->latest_by_pid, (uint32_t)pid);
}

static void begin_space(struct spaces *spaces, int32_t pid, int64_t from_ns, uint32_t parent)
{
	struct space space = { .from_ns = from_ns,
			       .earlier = latest_of(spaces, pid),
			       .parent = parent };
	map_set(&spaces->latest_by_pid, (uint32_t)pid, spaces->all.count);
	VECTOR_PUSH(&spaces->all, space);
}

static void add_mapping(struct spaces *spaces, const struct recorded_change *change)
{
	if (latest_of(spaces, change->pid) == NO_INDEX)
		begin_space(spaces, change->pid, INT64_MIN, NO_INDEX);
	struct space *space = &spaces->all.items[latest_of(spaces, change->pid)];
	VECTOR_PUSH(&space->mappings, change);
}

void spaces_init(struct spaces *spaces, const struct samples_file *file)
{
	*spaces = (struct spaces){ 0 };
	VECTOR_EACH(change, &file->changes) {
		if (change->kind == CHANGE_MAP)
			add_mapping(spaces, change);
		else if (change->kind == CHANGE_EXEC)
			begin_space(spaces, change->pid, change->time_ns, NO_INDEX);
		else if (change->pid != change->parent_pid)
			begin_space(spaces, change->pid, change->time_ns,
				    latest_of(spaces, change->parent_pid));
	}
}

void spaces_release(struct spaces *spaces)
{
	VECTOR_EACH(space, &spaces->all)
		free(space->mappings.items);
	free(spaces->all.items);
	map_release(&spaces->latest_by_pid);
}

struct view spaces_view(const struct spaces *spaces, int32_t pid, int64_t time_ns)
{
	uint32_t space = latest_of(spaces, pid);
	while (space != NO_INDEX && spaces->all.items[space].from_ns > time_ns)
		space = spaces->all.items[space].earlier;
	return (struct view){ spaces, space, time_ns };
}

/* The next older mapping, going on into the parent's; or NULL. *passed starts at 0. */
static const struct recorded_change *next_mapping(struct view *view, size_t *passed)
{
	while (view->space != NO_INDEX) {
		const struct space *space = &view->spaces->all.items[view->space];
		while (*passed < space->mappings.count) {
			const struct recorded_change *mapping =
				space->mappings.items[space->mappings.count - ++*passed];
			if (mapping->time_ns <= view->time_ns)
				return mapping;
		}
		*view = (struct view){ view->spaces, space->parent, space->from_ns };
		*passed = 0;
	}
	return NULL;
}

const struct recorded_change *view_mapping(struct view view, uint64_t address)
{
	size_t passed = 0;
	for (const struct recorded_change *mapping; (mapping = next_mapping(&view, &passed));)
		if (address - mapping->start < mapping->length)
			return mapping;
	return NULL;
}

const struct recorded_change *view_object_below(struct view view, uint64_t address)
{
	const struct recorded_change *nearest = NULL;
	size_t passed = 0;
	for (const struct recorded_change *mapping; (mapping = next_mapping(&view, &passed));)
		if (mapping->object != NO_INDEX && mapping->start <= address &&
		    (!nearest || mapping->start > nearest->start))
			nearest = mapping;
	return nearest;
}
