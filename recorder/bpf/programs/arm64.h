/* What the programs need to know of arm64. x86_64.h has the same functions. */
#pragma once

#include "recorder/bpf/programs/cpu.h"

enum {
	STATE_IS_32_BIT = 0x10,
	/*
	 * TIF_NOTIFY_RESUME and TIF_FOREIGN_FPSTATE are two of these, depending on the version. All
	 * three stand for work that is done on the way to user mode.
	 */
	WORK_BEFORE_USER_MODE = 1 << 2 | 1 << 3 | 1 << 4,
};

static __always_inline uint32_t preempt_count(struct cpu *cpu, uint32_t cpu_number,
					      struct task_struct *task)
{
	(void)cpu;
	(void)cpu_number;
	return task->thread_info.preempt_count;
}

/* Other CPUs may see plain stores in any order. An exchange is the one barrier that BPF has. */
static __always_inline void store_last(uint64_t *place, uint64_t value)
{
	__sync_lock_test_and_set(place, value);
}

static __always_inline bool is_32_bit(struct task_struct *task, const struct pt_regs *user)
{
	(void)task;
	return user->pstate & STATE_IS_32_BIT;
}

static __always_inline uint64_t program_counter(const struct pt_regs *user)
{
	return user->pc;
}

static __always_inline uint64_t code_address(uint64_t word)
{
	return word & ARM64_ADDRESS_MASK;
}

static __always_inline uint64_t link_register(const struct pt_regs *user)
{
	return code_address(user->regs[ARM64_LINK]);
}

static __always_inline uint64_t thread_pointer(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

static __always_inline uint64_t call_number(const struct pt_regs *user)
{
	return (uint32_t)user->syscallno;
}

/* The result takes the place of x0. */
static __always_inline uint64_t first_argument(const struct pt_regs *user)
{
	return user->orig_x0;
}

static __always_inline uint64_t sum_of_registers(const struct pt_regs *user)
{
	return user->regs[1] + user->regs[19] + user->regs[20] + user->regs[21] + user->regs[22] +
	       user->regs[23] + user->regs[24] + user->regs[25] + user->regs[26] + user->regs[27] +
	       user->regs[28];
}

/* They begin the struct, in DWARF's order. */
static __always_inline void copy_registers(struct copied_stack *copy, const struct pt_regs *user)
{
	bpf_probe_read_kernel(copy->registers, sizeof(copy->registers), user);
}

/*
 * A switch leaves such work for a thread that uses rseq, as glibc's do, and for any whose
 * floating-point registers another has taken. If it came in with some and has none left, it has
 * been in user mode. If it came in with none, nothing tells.
 */
static __always_inline enum user_mode user_mode_of(struct cpu *cpu, struct task_struct *previous,
						   struct task_struct *next)
{
	bool came_with_work = cpu->tid_with_work && cpu->tid_with_work == (uint32_t)previous->pid;
	cpu->tid_with_work = next->thread_info.flags & WORK_BEFORE_USER_MODE ? next->pid : 0;
	if (previous->thread_info.flags & WORK_BEFORE_USER_MODE)
		return USER_MODE_NOT_SINCE;
	return came_with_work ? USER_MODE_SINCE : USER_MODE_UNKNOWN;
}
