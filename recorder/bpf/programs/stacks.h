/* Gives each wait a key for its stack, and copies the few stacks that tell what the keys mean. */
#pragma once

#include "recorder/bpf/programs/objects.h"

enum {
	PAGE_BYTES = 4096, /* The smallest that a machine may have. */
	DEEPEST_STACK = 256 << 20,
	TASK_IS_KERNELS = 0x00200000,
	YOUNG_COPIES = 4,
	/* A check is put off by up to so many waits, so as not to keep step with the program. */
	CHECK_JITTER = 16,
};

/* On each CPU: the time that each takes from an allowance, and how many can be saved up. */
#define NEW_KEYS 2 * MILLISECOND, 2000
#define CHECKS 100 * MILLISECOND, 1000
#define YOUNG_CHECKS MILLISECOND, 2000
#define CHECK_INTERVAL_NS (20 * MILLISECOND)
#define WAKERS 100 * MILLISECOND, 30
#define WAITS_OF_A_CALM_CPU 500 * MICROSECOND, 64

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} stacks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint8_t[sizeof(struct copied_stack) + PAGE_BYTES]);
} drafts SEC(".maps");

static __always_inline bool spend(uint64_t *allowance, uint64_t now_ns, uint64_t each_ns,
				  uint64_t most_saved)
{
	each_ns *= settings.cost_factor;
	int64_t saved_ns = (int64_t)(now_ns - *allowance);
	if (*allowance && saved_ns < (int64_t)each_ns)
		return false;
	if (!*allowance || saved_ns > (int64_t)(each_ns * most_saved))
		*allowance = now_ns - each_ns * most_saved;
	*allowance += each_ns;
	return true;
}

/* NULL unless it runs 64-bit code in user mode. The kernel's threads for io_uring run none. */
static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
	if (!task->mm || task->flags & TASK_IS_KERNELS)
		return NULL;
	struct pt_regs *registers = (struct pt_regs *)bpf_task_pt_regs(task);
	return program_counter(registers) && !is_32_bit(task, registers) ? registers : NULL;
}

/*
 * How much of its stack is in use, which is alike for all threads at one place. C libraries put a
 * thread's own data just above its stack. For any other stack it is a large, arbitrary number.
 */
static __always_inline uint64_t stack_depth(struct task_struct *task, uint64_t pointer)
{
	uint64_t depth = task->mm->start_stack - pointer;
	return depth < DEEPEST_STACK ? depth : thread_pointer(task) - pointer;
}

/* A read that meets a missing page gives nothing, so it goes page by page. */
static __always_inline uint32_t copy_user_stack(uint8_t *copy, uint64_t pointer, uint64_t depth)
{
	uint64_t size = 0;
	for (int page = 0; page <= STACK_USER_BYTES / PAGE_BYTES && size < depth; page++) {
		uint64_t part = (~(pointer + size) & (PAGE_BYTES - 1)) + 1;
		if (size >= STACK_USER_BYTES ||
		    bpf_probe_read_user(copy + size, part, (void *)(pointer + size)))
			break;
		size += part;
	}
	return size < depth ? size : depth;
}

/* Of the current thread. Interrupts must be off, since each CPU has one draft. */
static __noinline bool copy_stack(void *arguments, const struct scene *scene, uint32_t key,
				  uint32_t wakee)
{
	uint32_t zero = 0;
	struct copied_stack *copy = bpf_map_lookup_elem(&drafts, &zero);
	if (!copy)
		return false;
	struct task_struct *task = scene->task;
	long kernel_bytes = bpf_get_stack(arguments, copy->kernel, sizeof(copy->kernel), 0);
	copy->time_ns = scene->time_ns;
	copy->pid = task->tgid;
	copy->tid = task->pid;
	copy->wakee = wakee;
	copy->key = key;
	copy->kernel_depth = kernel_bytes > 0 ? kernel_bytes / sizeof(uint64_t) : 0;
	copy->has_registers = false;
	uint64_t size = 0;
	const struct pt_regs *user = user_registers(task);
	if (user) {
		copy_registers(copy, user);
		copy->first_argument = first_argument(user);
		copy->has_registers = true;
		/* The outermost function may look a little above where its stack began. */
		size = copy_user_stack(copy->user, user->sp, stack_depth(task, user->sp) + 64);
	}
	/* Or the compiler would check a copy of it, which an older verifier cannot follow. */
	asm volatile("" : "+r"(size));
	if (size > STACK_USER_BYTES)
		size = STACK_USER_BYTES;
	asm volatile("" : "+r"(size));
	return !bpf_ringbuf_output(&stacks, copy, offsetof(struct copied_stack, user) + size,
				   BPF_RB_NO_WAKEUP);
}

static __always_inline uint64_t mix(uint64_t hash, uint64_t value)
{
	return (hash << 19 | hash >> 45) + value;
}

/*
 * Two functions with frames of one size reach the C library at one depth. Their return addresses
 * differ, and are among the words near the top that point into the program's code.
 */
static __always_inline uint64_t hash_callers(struct cpu *cpu, uint64_t pointer, uint64_t code,
					     uint64_t code_size)
{
	bpf_probe_read_user(cpu->words, sizeof(cpu->words), (void *)pointer);
	uint64_t hash = 0;
#pragma unroll
	for (int i = 0; i < CALLER_WORDS; i++)
		if (__builtin_expect(code_address(cpu->words[i]) - code < code_size, 0))
			hash = mix(hash, code_address(cpu->words[i]));
	return hash;
}

static __noinline uint32_t hash_kernel_stack(void *arguments, struct cpu *cpu)
{
	bpf_get_stack(arguments, cpu->words, KEY_KERNEL_DEPTH * sizeof(uint64_t), 0);
	uint64_t hash = 0;
	for (int i = 0; i < KEY_KERNEL_DEPTH; i++)
		hash = mix(hash, cpu->words[i]);
	return name_address(hash);
}

/* What the switch knows of a wait. */
struct wait {
	const struct pt_regs *user; /* Or NULL. */
	uint32_t state, call;
	struct object object;
};

static __always_inline struct key key_of_wait(void *arguments, const struct scene *scene,
					      const struct wait *wait, bool is_uninterruptible)
{
	struct task_struct *task = scene->task;
	struct key key = { .manner = wait->call << 16 | wait->object.kind << 8 | wait->state };
	/* One call can wait at many such places. They are slow enough to afford a look. */
	if (is_uninterruptible)
		key.kernel = hash_kernel_stack(arguments, scene->cpu);
	if (!wait->user) {
		key.place = task->pid;
		return key;
	}
	const struct mm_struct *memory = task->mm;
	uint64_t code = memory->start_code, pointer = wait->user->sp;
	key.program = (uint64_t)memory->exe_file;
	key.place = program_counter(wait->user);
	key.depth = stack_depth(task, pointer);
	key.callers = hash_callers(scene->cpu, pointer, code, memory->end_code - code) +
		      link_register(wait->user);
	/* A lock in a global variable gets its name by way of a stack of its own. */
	if (wait->object.kind == OBJECT_FUTEX &&
	    wait->object.value - code < memory->start_brk - code)
		key.callers = mix(key.callers, wait->object.value);
	return key;
}

/* Every wait on a calm CPU is checked while the allowance lasts. */
static __always_inline bool is_check_due(const struct scene *scene)
{
	struct cpu *cpu = scene->cpu;
	if (spend(&cpu->wait_allowance, scene->time_ns, WAITS_OF_A_CALM_CPU) &&
	    spend(&cpu->check_allowance, scene->time_ns, CHECKS))
		return true;
	if (scene->time_ns - cpu->checked_ns < CHECK_INTERVAL_NS || cpu->waits_to_check--)
		return false;
	cpu->waits_to_check = bpf_get_prandom_u32() % CHECK_JITTER;
	cpu->checked_ns = scene->time_ns;
	return true;
}

static __always_inline struct recent_key *recent_key_of(struct cpu *cpu, const struct key *key)
{
	uint32_t hash = name_address(key->place + key->depth + key->callers + key->kernel);
	return &cpu->recent_keys[hash >> (32 - RECENT_KEY_BITS)];
}

static __always_inline bool is_recent(const struct recent_key *recent, const struct key *key)
{
	return recent->number && recent->epoch == control.epoch &&
	       recent->key.program == key->program && recent->key.place == key->place &&
	       recent->key.depth == key->depth && recent->key.callers == key->callers &&
	       recent->key.kernel == key->kernel && recent->key.manner == key->manner;
}

/* Returns the number of the key, or 0 if no stack could be sent for it. */
static __always_inline uint32_t number_stack(void *arguments, const struct scene *scene,
					     const struct key *key)
{
	struct cpu *cpu = scene->cpu;
	struct recent_key *recent = recent_key_of(cpu, key);
	uint32_t number = is_recent(recent, key) ? recent->number : 0;
	struct known *known = number ? NULL : key_find(key);
	bool is_early_check = false;
	if (known) {
		number = known->number;
		if (known->copies >= YOUNG_COPIES)
			*recent = (struct recent_key){ *key, number, known->epoch };
		else if ((is_early_check =
				  spend(&cpu->young_allowance, scene->time_ns, YOUNG_CHECKS)))
			known->copies++;
	}
	if (number) {
		if (is_early_check || is_check_due(scene))
			copy_stack(arguments, scene, number, 0);
		return number;
	}
	if (spend(&cpu->key_allowance, scene->time_ns, NEW_KEYS)) {
		number = key_new_number();
		if (copy_stack(arguments, scene, number, 0)) {
			key_remember(key, number);
			return number;
		}
	}
	cpu->ring.dropped_stacks++;
	return 0;
}

/*
 * Each class of length has its own allowance, so that common waits cannot use up a rare one's.
 * waited_ns is 0 if it is unknown.
 */
static __always_inline void copy_waker_stack(void *arguments, const struct scene *scene,
					     uint32_t wakee, uint64_t waited_ns)
{
	uint32_t length_class = waited_ns != 0;
	for (uint64_t longest_ns = 250 * MICROSECOND;
	     length_class < WAIT_CLASSES - 1 && waited_ns > longest_ns; longest_ns *= 4)
		length_class++;
	if (spend(&scene->cpu->waker_allowances[length_class], scene->time_ns, WAKERS))
		copy_stack(arguments, scene, 0, wakee);
}
