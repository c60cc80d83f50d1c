#include "recorder/slow/members.h"

#include "common/thread_name.h"
#include "common/units.h"

/* A thread may get another name or cgroup. */
#define ANSWER_NS SECOND
enum {
	TABLE_SIZE = 1 << 16,
	/* Pids that were used again could make a circle. */
	MOST_GENERATIONS = 64
};

/* A newcomer pushes another out. */
struct acquaintance {
	int32_t tid, creator;
	int64_t asked_ns;
	bool is_member;
};

void members_init(struct members *members, const struct target *target)
{
	*members = (struct members){ target, .table = NEW_ARRAY(struct acquaintance, TABLE_SIZE) };
	SCOPED(vector_release) task_vector tasks = { 0 };
	VECTOR_EACH(leader, &target->leaders)
		tasks_of_process(leader->pid, &tasks);
	VECTOR_EACH(task, &tasks)
		map_set(&members->founders, task->tid, 0);
}

void members_release(struct members *members)
{
	map_release(&members->founders);
	free(members->table);
}

void members_note_command(struct members *members, int32_t pid)
{
	map_set(&members->founders, pid, 0);
}

static struct acquaintance *entry_of(const struct members *members, int32_t tid)
{
	return &members->table[(uint32_t)tid % TABLE_SIZE];
}

void members_note_birth(struct members *members, int32_t tid, int32_t creator)
{
	*entry_of(members, tid) = (struct acquaintance){ tid, .creator = creator };
}

static bool is_listed(const struct members *members, int32_t tid)
{
	return map_get(&members->founders, tid) != NO_INDEX ||
	       map_get(&members->target->known_pids, tid) != NO_INDEX;
}

static bool matches(const struct target *target, const struct task *task)
{
	switch (target->kind) {
	case TARGET_EVERYTHING:
		return !task->in_kernel;
	case TARGET_COMMAND:
		/* What the command orphans comes to us. */
		return task->parent_pid == getpid();
	case TARGET_COMM:
		return thread_name_matches(target->text, task->name);
	default:
		return false;
	}
}

/* As in a report, the target takes in all that descends from it. */
static bool descends_from_target(const struct members *members, int32_t tid)
{
	const struct target *target = members->target;
	for (int i = 0; tid > 0 && i < MOST_GENERATIONS; i++) {
		if (is_listed(members, tid))
			return true;
		const struct acquaintance *entry = entry_of(members, tid);
		struct task task;
		if (!task_read(task_process(tid), tid, &task))
			tid = entry->tid == tid ? entry->creator : 0;
		else if (task.pid == getpid())
			return false;
		else if (matches(target, &task))
			return true;
		else
			tid = task.pid == tid ? task.parent_pid : task.pid;
	}
	return false;
}

bool members_include(struct members *members, int32_t tid, int64_t now_ns)
{
	struct acquaintance *entry = entry_of(members, tid);
	if (entry->tid != tid)
		*entry = (struct acquaintance){ .tid = tid };
	if (now_ns - entry->asked_ns > ANSWER_NS) {
		/* Nothing more can be learnt of one that has exited. */
		entry->is_member = (entry->is_member && !task_process(tid)) ||
				   descends_from_target(members, tid);
		entry->asked_ns = now_ns;
	}
	return entry->is_member;
}
