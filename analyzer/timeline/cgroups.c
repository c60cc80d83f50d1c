#include "analyzer/timeline/cgroups.h"

static uint32_t index_of(struct builder *builder, int64_t id)
{
	struct timeline *timeline = builder->timeline;
	if (id < 0)
		return NO_INDEX;
	const struct cgroup *cgroup = MAP_ITEM(&builder->cgroup_by_id, &timeline->cgroups, id,
					       (struct cgroup){ "", .parent = NO_INDEX });
	return cgroup - timeline->cgroups.items;
}

void cgroups_feed(struct builder *builder, const struct event *event)
{
	uint32_t parent = index_of(builder, event->other), index = index_of(builder, event->object);
	if (index == NO_INDEX)
		return;
	struct cgroup *cgroup = &builder->timeline->cgroups.items[index];
	if (event->type == EVENT_CGROUP) {
		cgroup->name = names_keep(&builder->timeline->names, event->label);
		cgroup->parent = parent;
		return;
	}
	cgroup->quota_us = event->size;
	cgroup->period_us = event->address;
	VECTOR_PUSH(&cgroup->refills, event->time_ns);
}

void cgroups_join(struct builder *builder, uint32_t thread, int64_t cgroup_id)
{
	builder_thread(builder, thread)->cgroup_ordinal = index_of(builder, cgroup_id) + 1;
}

const struct cgroup *timeline_throttler(const struct timeline *timeline,
					const struct thread *thread, struct interval period,
					int64_t *until_ns_out)
{
	uint32_t index = thread->cgroup_ordinal - 1;
	for (int depth = 0; index != NO_INDEX && depth < MOST_CGROUP_DEPTH; depth++) {
		const struct cgroup *cgroup = &timeline->cgroups.items[index];
		const int64_t *refills = cgroup->refills.items;
		size_t end = FIRST_WHERE(i, 0, cgroup->refills.count, refills[i] > period.end_ns);
		if (end && refills[end - 1] > period.start_ns) {
			*until_ns_out = refills[end - 1];
			return cgroup;
		}
		index = cgroup->parent;
	}
	return NULL;
}
