/* What the programs need to know of x86-64. arm64.h has the same functions. */
#pragma once

#include "recorder/bpf/programs/cpu.h"

enum {
	THREAD_IS_32_BIT = 2,
	/* TIF_NEED_FPU_LOAD, up to Linux 6.17 and since. Each is unused where the other is it. */
	FPU_IS_SAVED = 1 << 14 | 1 << 19,
};

/*
 * The count is a per-CPU variable, and BPF can name one only where kallsyms lists data. But it lies
 * at a known distance from this CPU's run queue.
 */
static __always_inline uint32_t preempt_count(struct cpu *cpu, uint32_t cpu_number,
					      struct task_struct *task)
{
	if (!cpu->preempt_count) {
		struct rq *queue = BPF_CORE_READ(task, se.cfs_rq, rq);
		if (queue && BPF_CORE_READ(queue, cpu) == (int)cpu_number)
			cpu->preempt_count = (void *)queue + settings.preempt_count_offset;
	}
	return READ(struct seqcount, cpu->preempt_count, sequence);
}

/* The CPU keeps stores in order, if the compiler does. */
static __always_inline void store_last(uint64_t *place, uint64_t value)
{
	asm volatile("" ::: "memory");
	*place = value;
}

static __always_inline bool is_32_bit(struct task_struct *task, const struct pt_regs *user)
{
	(void)user;
	return task->thread_info.status & THREAD_IS_32_BIT;
}

static __always_inline uint64_t program_counter(const struct pt_regs *user)
{
	return user->ip;
}

/* A return address that may not be on the stack, or 0. */
static __always_inline uint64_t link_register(const struct pt_regs *user)
{
	(void)user;
	return 0;
}

static __always_inline uint64_t code_address(uint64_t word)
{
	return word;
}

static __always_inline uint64_t thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

/* It is huge after an interrupt or a fault. */
static __always_inline uint64_t call_number(const struct pt_regs *user)
{
	return user->orig_ax;
}

static __always_inline uint64_t first_argument(const struct pt_regs *user)
{
	return user->di;
}

/* Of the registers that a loop would keep its state in, and of the second argument. */
static __always_inline uint64_t sum_of_registers(const struct pt_regs *user)
{
	return user->bx + user->bp + user->si + user->r12 + user->r13 + user->r14 + user->r15;
}

static __always_inline void copy_registers(struct copied_stack *copy, const struct pt_regs *user)
{
	const uint64_t values[] = { user->ax,  user->dx,  user->cx,  user->bx,  user->si,
				    user->di,  user->bp,  user->sp,  user->r8,  user->r9,
				    user->r10, user->r11, user->r12, user->r13, user->r14,
				    user->r15, user->ip };
	__builtin_memcpy(copy->registers, values, sizeof(values));
}

/*
 * The kernel saves a thread's FPU registers when it first leaves its CPU, and restores them only on
 * the way to user mode. That tells one call from the next, with no hook on system calls. Any user
 * thread that comes in has them saved, which shows that we have the right bit.
 */
static __always_inline enum user_mode user_mode_of(struct cpu *cpu, struct task_struct *previous,
						   struct task_struct *next)
{
	if (!cpu->knows_user_mode)
		cpu->knows_user_mode = next->mm && next->thread_info.flags & FPU_IS_SAVED;
	if (previous->thread_info.flags & FPU_IS_SAVED)
		return USER_MODE_NOT_SINCE;
	return cpu->knows_user_mode ? USER_MODE_SINCE : USER_MODE_UNKNOWN;
}
