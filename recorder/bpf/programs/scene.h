/* What every hook starts from: its CPU's state, the time and the context. */
#pragma once

#ifdef FOR_ARM64
#include "recorder/bpf/programs/arm64.h"
#else
#include "recorder/bpf/programs/x86_64.h"
#endif

enum {
	SOFTIRQ_SERVING = 0x100
};

/* Where and when a hook runs. */
struct scene {
	struct cpu *cpu;
	struct task_struct *task;
	uint64_t time_ns;
	uint32_t cpu_number;
	uint8_t context;
};

/* False unless tracing is on. It leaves the time and the context to the caller. */
static __always_inline bool scene_begin(struct scene *scene)
{
	if (!control.is_tracing)
		return false;
	uint32_t number = bpf_get_smp_processor_id();
	scene->cpu_number = number;
	scene->cpu = bpf_map_lookup_elem(&cpus, &number);
	scene->task = bpf_get_current_task_btf();
	scene->context = PACKED_IN_TASK;
	return scene->cpu;
}

static __always_inline void scene_find_context(struct scene *scene)
{
	struct task_struct *task = scene->task;
	uint32_t count = preempt_count(scene->cpu, scene->cpu_number, task);
	/* PREEMPT_RT counts softirqs by task. */
	if (bpf_core_field_exists(task->softirq_disable_cnt))
		count |= task->softirq_disable_cnt & SOFTIRQ_SERVING;
	scene->context = count & settings.hardirq_mask ? PACKED_IN_HARDIRQ
			 : count & SOFTIRQ_SERVING     ? PACKED_IN_SOFTIRQ
						       : PACKED_IN_TASK;
}

/* The same with the time, for a hook whose context is always the same. */
static __always_inline bool scene_open_in(struct scene *scene, enum packed_context context)
{
	if (!scene_begin(scene))
		return false;
	scene->context = context;
	scene->time_ns = scene->cpu->latest_ns = bpf_ktime_get_ns();
	return true;
}

/* The clock is a sixth of a hook's cost. This does without, where only the order matters. */
static __always_inline bool scene_open_at_once(struct scene *scene)
{
	if (!scene_begin(scene))
		return false;
	scene->time_ns = scene->cpu->latest_ns;
	scene_find_context(scene);
	return true;
}

static __always_inline bool scene_open(struct scene *scene)
{
	if (!scene_open_in(scene, PACKED_IN_TASK))
		return false;
	scene_find_context(scene);
	return true;
}
