/* Switches, wake-ups, and the lives of threads. */
#pragma once

#include "recorder/bpf/programs/cgroups.h"
#include "recorder/bpf/programs/stacks.h"

enum {
	/* The kernel's own bits. */
	STATE_UNINTERRUPTIBLE = 0x02,
	STATE_REPORTED = 0x7f,
	STATE_NO_LOAD = 0x400,
	STATE_RT_LOCK_OR_FROZEN = 0x9000,
	/* As sched_switch reports them. */
	REPORT_DEAD = 0x30,
	REPORT_IDLE = 0x80,
	REPORT_PREEMPTED = 0x100,

	SOFTIRQ_NET_RX = 3,
	SIGNAL_KILL = 9,
	SLEEPER_BITS = 14,
};

/* When threads began to wait, each in a cache line of its own. A newcomer pushes another out. */
struct sleeper {
	_Alignas(64) uint64_t since_ns;
	uint64_t call_mark;
	uint32_t tid;
} sleepers[1 << SLEEPER_BITS];

static __always_inline struct sleeper *sleeper_of(uint32_t tid)
{
	return &sleepers[tid & ((1 << SLEEPER_BITS) - 1)];
}

static __always_inline uint32_t reported_state(uint64_t *arguments, struct task_struct *task)
{
	if (ARGUMENT(uint8_t, 0))
		return REPORT_PREEMPTED;
	uint32_t state = settings.switch_has_state ? ARGUMENT(uint32_t, 3) : task->__state;
	if (state & STATE_RT_LOCK_OR_FROZEN)
		return STATE_UNINTERRUPTIBLE;
	if (state & STATE_NO_LOAD && state & STATE_UNINTERRUPTIBLE)
		return REPORT_IDLE;
	return (state | task->exit_state) & STATE_REPORTED;
}

/*
 * A checksum in the kernel saves the floating-point registers too, and so hides a return to user
 * mode. This mark stays the same within a call; a loop's counter or a write in between changes it.
 */
static __always_inline uint64_t call_mark_of(struct task_struct *task, const struct pt_regs *user)
{
	uint64_t mark = sum_of_registers(user);
	if (bpf_core_field_exists(task->ioac.syscw))
		mark = mix(mark, task->ioac.syscr + task->ioac.syscw);
	return mark;
}

static __noinline bool describe_thread(const struct scene *scene, struct task_struct *task)
{
	struct task_group *group = BPF_CORE_READ(task, sched_task_group);
	struct packed_event event = { PACKED_THREAD, .first = task->pid, .second = task->tgid,
				      .wide = cgroup_id(group) };
	return emit_with_string(scene, &event, task->comm);
}

static __always_inline void describe_thread_once(const struct scene *scene,
						 struct task_struct *task)
{
	struct subject subject =
		subject_of(PACKED_THREAD, task->pid, name_pointer(task->sched_task_group));
	if (*subject.entry == subject.stamp)
		return;
	describe_cgroups(scene, BPF_CORE_READ(task, sched_task_group));
	if (describe_thread(scene, task))
		*subject.entry = subject.stamp;
}

static __always_inline void add_wait(uint64_t *arguments, const struct scene *scene, uint32_t state,
				     struct packed_event *event)
{
	struct task_struct *task = scene->task;
	struct wait wait = { user_registers(task), state };
	uint64_t call = wait.user ? call_number(wait.user) : MOST_CALLS;
	if (wait.user && call < MOST_CALLS) {
		wait.call = call + 1;
		wait.object = object_of_call(scene, call, first_argument(wait.user));
	}
	event->small |= wait.object.kind << SWITCH_KIND_SHIFT;
	event->first |= wait.call << SWITCH_CALL_SHIFT;
	event->wide = wait.object.value;
	struct sleeper *sleeper = sleeper_of(task->pid);
	uint64_t mark = wait.user ? call_mark_of(task, wait.user) : 0;
	if (sleeper->tid == (uint32_t)task->pid && sleeper->call_mark != mark)
		event->small = (event->small & ((1 << SWITCH_MODE_SHIFT) - 1)) |
			       USER_MODE_SINCE << SWITCH_MODE_SHIFT;
	sleeper->since_ns = scene->time_ns;
	sleeper->call_mark = mark;
	sleeper->tid = task->pid;
	if (!control.takes_stacks)
		return;
	struct key key = key_of_wait(arguments, scene, &wait, state == STATE_UNINTERRUPTIBLE);
	event->second = number_stack(arguments, scene, &key);
}

SEC("tp_btf/sched_switch")
int on_switch(uint64_t *arguments)
{
	struct scene scene;
	if (!scene_open_in(&scene, PACKED_IN_TASK))
		return 0;
	struct task_struct *previous = scene.task, *next = ARGUMENT(struct task_struct *, 2);
	/* A pause may have hidden the end of a spin, but none lasts over a switch. */
	scene.cpu->spin_depth = 0;
	if (next->pid)
		describe_thread_once(&scene, next);
	uint32_t state = reported_state(arguments, previous);
	struct packed_event event = { PACKED_SWITCH, .first = next->pid,
				      .small = state | user_mode_of(scene.cpu, previous, next)
							       << SWITCH_MODE_SHIFT };
	if (state && !(state & (REPORT_PREEMPTED | REPORT_DEAD)) &&
	    previous->tgid != (int)settings.recorder_pid)
		add_wait(arguments, &scene, state, &event);
	emit_undisturbed(&scene, event);
	return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(uint64_t *arguments)
{
	struct scene scene;
	if (!scene_open(&scene))
		return 0;
	struct task_struct *wakee = ARGUMENT(struct task_struct *, 0), *waker = scene.task;
	uint32_t tid = wakee->pid;
	struct packed_event event = { PACKED_WAKING, .first = tid };
	/* Only to wake the current thread does the kernel leave interrupts on. */
	if (waker->pid == (int)tid) {
		emit(&scene, event);
		return 0;
	}
	emit_undisturbed(&scene, event);
	/* Of all interrupts, only the delivery of a local packet runs on its cause's stack. */
	bool has_waker = scene.context == PACKED_IN_TASK || (scene.context == PACKED_IN_SOFTIRQ &&
							     scene.cpu->softirq == SOFTIRQ_NET_RX);
	if (!control.takes_stacks || !has_waker || !waker->pid ||
	    wakee->tgid == (int)settings.recorder_pid || waker->tgid == (int)settings.recorder_pid)
		return 0;
	const struct sleeper *sleeper = sleeper_of(tid);
	copy_waker_stack(arguments, &scene, tid,
			 sleeper->tid == tid ? scene.time_ns - sleeper->since_ns : 0);
	return 0;
}

SEC("tp_btf/task_newtask")
int on_new_task(uint64_t *arguments)
{
	struct task_struct *task = ARGUMENT(struct task_struct *, 0);
	struct packed_event event = { PACKED_NEW_TASK, .first = task->pid, .wide = arguments[1] };
	struct scene scene;
	if (scene_open_in(&scene, PACKED_IN_TASK))
		emit_with_string(&scene, &event, task->comm);
	return 0;
}

SEC("tp_btf/task_rename")
int on_rename(uint64_t *arguments)
{
	struct packed_event event = { PACKED_RENAME,
				      .first = ARGUMENT(struct task_struct *, 0)->pid };
	/* The name may not have been cut to its length yet. */
	char name[sizeof(event)] = { 0 };
	struct scene scene;
	if (scene_open_in(&scene, PACKED_IN_TASK) &&
	    bpf_probe_read_kernel_str(name, 16, ARGUMENT(const char *, 1)) > 0)
		emit_with_text(&scene, &event, name, sizeof(name));
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(uint64_t *arguments)
{
	struct packed_event event = { PACKED_EXEC, .first = ARGUMENT(struct task_struct *, 0)->pid,
				      .second = ARGUMENT(uint32_t, 1) };
	struct scene scene;
	_Alignas(8) char path[PACKED_TEXT_BYTES] = { 0 };
	long size = bpf_probe_read_kernel_str(path, sizeof(path),
					      ARGUMENT(struct linux_binprm *, 2)->filename);
	if (scene_open_in(&scene, PACKED_IN_TASK))
		emit_with_text(&scene, &event, path, size > 0 ? size - 1 : 0);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(uint64_t *arguments)
{
	struct scene scene;
	if (scene_open_in(&scene, PACKED_IN_TASK))
		emit(&scene,
		     (struct packed_event){ PACKED_EXIT,
					    .first = ARGUMENT(struct task_struct *, 0)->pid });
	return 0;
}

SEC("tp_btf/signal_deliver")
int on_signal(uint64_t *arguments)
{
	struct scene scene;
	if (ARGUMENT(int, 0) == SIGNAL_KILL && scene_open_in(&scene, PACKED_IN_TASK))
		emit(&scene, (struct packed_event){ PACKED_SIGNAL, .first = SIGNAL_KILL });
	return 0;
}
