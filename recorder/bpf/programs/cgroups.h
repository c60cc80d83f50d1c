/* The cgroups of the CPU controller, and their quotas. */
#pragma once

#include "recorder/bpf/programs/ring.h"

enum {
	MOST_CGROUP_DEPTH = 8,
	MOST_THROTTLED_CPUS = 8192,
};

/* Its inode number; 0 for none. */
static __always_inline uint32_t cgroup_id(const struct task_group *group)
{
	return BPF_CORE_READ(group, css.cgroup, kn, id);
}

static __noinline void describe_cgroups(const struct scene *scene, struct task_group *group)
{
	for (int depth = 0; depth < MOST_CGROUP_DEPTH && group; depth++) {
		struct packed_event event = { PACKED_CGROUP, .first = cgroup_id(group) };
		struct subject subject = subject_of(PACKED_CGROUP, event.first, 0);
		if (*subject.entry == subject.stamp)
			return;
		const char *name = BPF_CORE_READ(group, css.cgroup, kn, name);
		group = BPF_CORE_READ(group, parent);
		event.second = cgroup_id(group);
		if (!emit_with_string(scene, &event, name))
			return;
		*subject.entry = subject.stamp;
	}
}

struct throttled_walk {
	const struct scene *scene;
	struct packed_event *event;
	struct list_head *end, *link;
};

static long emit_throttled(uint32_t index, struct throttled_walk *walk)
{
	(void)index;
	struct list_head *link = walk->link;
	if (!link || link == walk->end)
		return 1;
	struct cfs_rq *queue = CONTAINER(link, struct cfs_rq, throttled_list);
	walk->event->small = BPF_CORE_READ(queue, rq, cpu);
	emit(walk->scene, *walk->event);
	walk->link = BPF_CORE_READ(link, next);
	return 0;
}

/*
 * No tracepoint tells of throttling. But the timer that refills a quota finds a list of the CPUs on
 * which it ran out, and reading that costs a switch nothing.
 */
SEC("tp_btf/hrtimer_expire_entry")
int on_quota_refill(uint64_t *arguments)
{
	struct hrtimer *timer = ARGUMENT(struct hrtimer *, 0);
	struct scene scene;
	if ((uint64_t)timer->function != settings.quota_timer || !scene_open(&scene))
		return 0;
	/* The verifier must take it for a plain number before we step out of the timer. */
	bpf_probe_read_kernel(&timer, sizeof(void *), arguments);
	struct cfs_bandwidth *limit = CONTAINER(timer, struct cfs_bandwidth, period_timer);
	struct packed_event event = {
		PACKED_THROTTLE,
		.first = cgroup_id(CONTAINER(limit, struct task_group, cfs_bandwidth)),
		.second = (uint64_t)BPF_CORE_READ(limit, period) / MICROSECOND,
		.wide = BPF_CORE_READ(limit, quota) / MICROSECOND,
	};
	struct list_head *end = &limit->throttled_cfs_rq, *link = BPF_CORE_READ(end, next);
	struct throttled_walk walk = { &scene, &event, end, link };
	bpf_loop(MOST_THROTTLED_CPUS, emit_throttled, &walk, 0);
	return 0;
}
