/* What every hook starts from: its CPU's state, the time and the context. */
#pragma once

#include "recorder/bpf/programs/kernel.h"
#include "recorder/bpf/shared.h"

enum {
	RECENT_KEY_BITS = 8,
	WAIT_CLASSES = 10,
	CALLER_WORDS = 48,
	KEY_KERNEL_DEPTH = 20,
	SOFTIRQ_SERVING = 0x100,
};

#define MICROSECOND 1000ULL
#define MILLISECOND 1000000ULL

/* Waits with one key are taken to have one stack. A file's key has only the first four. */
struct key {
	uint64_t program, place, depth;
	uint64_t callers;
	uint32_t kernel, manner;
};

struct recent_key {
	struct key key;
	uint32_t number, epoch;
};

/* What one CPU's programs keep between events. */
struct cpu {
	struct ring_state ring;
	_Alignas(64) const uint32_t *preempt_count;
	uint64_t latest_ns; /* When the clock was last read. */
	uint32_t softirq;
	uint32_t knows_user_mode;
	uint32_t spin_depth;
	uint64_t spin_from_ns;
	/* Each allowance is the time up to which it has been spent. */
	uint64_t wait_allowance, key_allowance, young_allowance, check_allowance;
	uint64_t waker_allowances[WAIT_CLASSES];
	uint64_t checked_ns;
	uint32_t waits_to_check;
	uint64_t words[CALLER_WORDS]; /* Room for the switch, which nothing interrupts. */
	uint64_t path_length;
	char path[2 * 256];
	struct recent_key recent_keys[1 << RECENT_KEY_BITS]; /* Far quicker than the table. */
};

const volatile struct settings settings SEC(".rodata.settings");
struct control control SEC(".data.control");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, uint32_t);
	__type(value, struct cpu);
} cpus SEC(".maps");

extern void *bpf_rdonly_cast(const void *pointer, uint32_t type) __ksym __weak;

/*
 * Reads a member through a pointer whose type the verifier does not know. From Linux 6.2 that can
 * be a plain load, where the helper takes some 25 ns.
 */
#define READ(type, pointer, member)                                                     \
	({                                                                              \
		type *from_ = (void *)(pointer);                                        \
		typeof(from_->member) value_;                                           \
		if (settings.has_casts) {                                               \
			from_ = bpf_rdonly_cast(from_, bpf_core_type_id_kernel(type));  \
			value_ = from_->member;                                         \
		} else {                                                                \
			bpf_core_read(&value_, sizeof(typeof(value_)), &from_->member); \
		}                                                                       \
		value_;                                                                 \
	})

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

/*
 * The count is a per-CPU variable, and BPF can name one only where kallsyms lists data. But it lies
 * at a known distance from this CPU's run queue.
 */
static __always_inline void scene_find_context(struct scene *scene)
{
	struct cpu *cpu = scene->cpu;
	struct task_struct *task = scene->task;
	if (!cpu->preempt_count) {
		const struct rq *queue = BPF_CORE_READ(task, se.cfs_rq, rq);
		if (queue && BPF_CORE_READ(queue, cpu) == (int)scene->cpu_number)
			cpu->preempt_count = (void *)queue + settings.preempt_count_offset;
	}
	uint32_t count = READ(struct seqcount, cpu->preempt_count, sequence);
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
