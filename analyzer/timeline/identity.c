#include "analyzer/timeline/identity.h"

#include "analyzer/timeline/cgroups.h"
#include <sched.h>

#include "analyzer/input/catalog.h"
#include "analyzer/timeline/states.h"

/* All other kernel threads are its children. */
enum {
	KTHREADD_TID = 2
};

static bool is_kthreadd(struct builder *builder, uint32_t thread)
{
	return is_real_thread(thread) && builder_thread(builder, thread)->tid == KTHREADD_TID;
}

/* A name is only a guess at what a thread is. /proc, its birth and an exec each know better. */
static void guess_from_name(struct builder *builder, struct thread *thread, const char *name)
{
	if (thread->creator != NO_INDEX)
		return;
	/* perf prints a name that it does not know as a colon and the tid. */
	if (strcmp(thread->name, "?") == 0 || thread->name[0] == ':')
		thread->in_kernel = is_kernel_name(name);
	else if (!input_can(builder->timeline->facts, CAN_LIST_THREADS))
		thread->in_kernel = thread->in_kernel && is_kernel_name(name);
}

static inline void rename_thread(struct builder *builder, uint32_t index, struct span name)
{
	struct progress *progress = builder_progress(builder, index);
	bool is_full = name.length == sizeof(progress->raw_name);
	if (!name.length ||
	    (is_full && memcmp(name.data, progress->raw_name, sizeof(progress->raw_name)) == 0))
		return;
	struct thread *thread = builder_thread(builder, index);
	if (name.data[0] && !span_equals(name, thread->name)) {
		const char *kept = names_keep(&builder->timeline->names, name);
		guess_from_name(builder, thread, kept);
		thread->name = kept;
		progress->raw_name[0] = '\0';
	}
	if (is_full)
		memcpy(progress->raw_name, name.data, sizeof(progress->raw_name));
}

static uint32_t add_thread(struct builder *builder, int32_t tid)
{
	uint32_t index = builder->timeline->threads.count;
	VECTOR_PUSH(&builder->timeline->threads, (struct thread){ .tid = tid,
								  .name = "?",
								  .process = NO_INDEX,
								  .creator = NO_INDEX,
								  .killed_ns = INT64_MAX });
	int64_t since_ns = builder->is_blind ? builder->now_ns : builder->sighted_ns;
	VECTOR_PUSH(&builder->progress, (struct progress){
						.since_ns = since_ns,
						.first_seen_ns = since_ns,
						.waker = NO_INDEX,
						.stretch = builder->stretch,
					});
	map_set(&builder->thread_by_tid, tid, index);
	return index;
}

static void start_process(struct builder *builder, uint32_t thread, int32_t pid, uint32_t parent)
{
	uint32_t process = builder->timeline->processes.count;
	VECTOR_PUSH(&builder->timeline->processes,
		    (struct process){ pid, thread, parent, .lost_marks = 0 });
	map_set(&builder->process_by_pid, pid, process);
	builder_thread(builder, thread)->process = process;
}

static void join_process(struct builder *builder, uint32_t index, int32_t pid)
{
	struct thread *thread = builder_thread(builder, index);
	if (pid <= 0 || thread->process != NO_INDEX)
		return;
	uint32_t known = map_get(&builder->process_by_pid, pid);
	struct process *process =
		known == NO_INDEX ? NULL : &builder->timeline->processes.items[known];
	bool has_leader = process && builder_thread(builder, process->leader)->tid == pid;
	if (!process || (has_leader && thread->tid == pid)) {
		start_process(builder, index, pid, NO_INDEX);
		return;
	}
	thread->process = known;
	if (thread->tid == pid)
		process->leader = index;
}

uint32_t identity_find(struct builder *builder, int64_t tid, struct span name)
{
	if (tid <= 0 || tid > INT32_MAX)
		return tid == 0 ? IDLE_THREAD : NO_INDEX;
	uint32_t thread = map_get(&builder->thread_by_tid, tid);
	if (thread == NO_INDEX)
		thread = add_thread(builder, (int32_t)tid);
	rename_thread(builder, thread, name);
	return thread;
}

static void end_life(struct builder *builder, uint32_t thread, int64_t end_ns)
{
	int32_t tid = builder_thread(builder, thread)->tid;
	if (map_get(&builder->thread_by_tid, tid) == thread)
		map_remove(&builder->thread_by_tid, tid);
	states_end_life(builder, thread, end_ns);
}

/* A thread that calls exec takes its leader's tid, and the leader, by then exiting, gets its. */
static void take_over_leader(struct builder *builder, uint32_t index, int32_t pid)
{
	struct thread *thread = builder_thread(builder, index);
	uint32_t leader = map_get(&builder->thread_by_tid, pid);
	if (leader == NO_INDEX)
		map_remove(&builder->thread_by_tid, thread->tid);
	else
		map_set(&builder->thread_by_tid, thread->tid, leader);
	thread->tid = pid;
	map_set(&builder->thread_by_tid, pid, index);
	if (thread->process != NO_INDEX)
		builder->timeline->processes.items[thread->process].leader = index;
}

/* The swap of tids shows in other events before sched_process_exec announces it. */
static bool has_become_leader(struct builder *builder, uint32_t thread, int64_t tid)
{
	if (timeline_pid_of(builder->timeline, builder_thread(builder, thread)) != tid)
		return false;
	uint32_t leader = map_get(&builder->thread_by_tid, tid);
	return leader == NO_INDEX || builder_progress(builder, leader)->is_exiting;
}

uint32_t identity_current(struct builder *builder, const struct event *event, int64_t tid,
			  struct span name)
{
	uint32_t thread = builder->cpus.items[event->cpu].current;
	if (!is_real_thread(thread) || builder_progress(builder, thread)->phase == PHASE_ENDED)
		thread = NO_INDEX;
	else if (builder_thread(builder, thread)->tid != tid && tid > 0 &&
		 has_become_leader(builder, thread, tid))
		take_over_leader(builder, thread, (int32_t)tid);
	if (thread == NO_INDEX || builder_thread(builder, thread)->tid != tid)
		thread = identity_find(builder, tid, span_of(""));
	if (!is_real_thread(thread))
		return thread;
	/* The task column of a text is filled in when it is printed, so it may be out of date. */
	if (event->type == EVENT_SWITCH ||
	    (name.length && strcmp(builder_thread(builder, thread)->name, "?") == 0))
		rename_thread(builder, thread, name);
	if (event->tid == tid && event->pid > 0)
		join_process(builder, thread, event->pid);
	return thread;
}

/* Several events may tell of one birth, and /proc may have listed the thread before we get to it.
 */
static bool is_same_birth(struct builder *builder, uint32_t thread)
{
	const struct progress *progress = builder_progress(builder, thread);
	if (builder_thread(builder, thread)->born)
		return !progress->has_run;
	return progress->phase == PHASE_UNSEEN &&
	       input_can(builder->timeline->facts, CAN_LIST_THREADS) &&
	       progress->stretch == builder->stretch &&
	       !builder_thread(builder, thread)->track.count;
}

static void inherit(struct builder *builder, uint32_t index, uint32_t creator, int64_t clone_flags)
{
	struct thread *thread = builder_thread(builder, index);
	uint32_t parent =
		is_real_thread(creator) ? builder_thread(builder, creator)->process : NO_INDEX;
	if (is_real_thread(creator)) {
		thread->creator = creator;
		thread->in_kernel = is_kthreadd(builder, creator);
		thread->is_recorder = builder_thread(builder, creator)->is_recorder &&
				      clone_flags != -1 && clone_flags & CLONE_THREAD;
	}
	if (clone_flags == -1 || thread->process != NO_INDEX)
		return;
	if (clone_flags & CLONE_THREAD)
		thread->process = parent;
	else
		start_process(builder, index, thread->tid, parent);
}

void identity_birth(struct builder *builder, const struct event *event, uint32_t creator)
{
	if (event->subject <= 0 || event->subject > INT32_MAX || event->subject == event->tid)
		return;
	uint32_t earlier = map_get(&builder->thread_by_tid, event->subject);
	if (earlier != NO_INDEX && !is_same_birth(builder, earlier))
		end_life(builder, earlier, builder->now_ns);
	uint32_t thread = identity_find(builder, event->subject, event->subject_name);
	inherit(builder, thread, creator, event->number);
	if (!builder_thread(builder, thread)->born)
		states_start_life(builder, thread, event->cpu);
	builder_thread(builder, thread)->born = true;
}

void identity_exec(struct builder *builder, const struct event *event)
{
	if (event->subject <= 0 || event->subject > INT32_MAX)
		return;
	uint32_t thread = map_get(&builder->thread_by_tid, event->other);
	if (thread != NO_INDEX && event->other != event->subject &&
	    builder_thread(builder, thread)->tid == event->other)
		take_over_leader(builder, thread, (int32_t)event->subject);
	thread = identity_find(builder, event->subject, span_of(""));
	join_process(builder, thread, (int32_t)event->subject);
	builder_thread(builder, thread)->in_kernel = false;
}

void identity_describe(struct builder *builder, const struct event *event)
{
	uint32_t thread = identity_find(builder, event->subject, event->subject_name);
	if (is_real_thread(thread) && event->other <= INT32_MAX)
		join_process(builder, thread, (int32_t)event->other);
	if (is_real_thread(thread))
		cgroups_join(builder, thread, event->object);
}

void identity_death(struct builder *builder, uint32_t thread)
{
	builder_thread(builder, thread)->died = true;
	end_life(builder, thread, builder->now_ns);
}

static void list_task(struct builder *builder, const struct recorded_task *task)
{
	int64_t start_ns = task->start_ns - builder->timeline->facts->origin_ns;
	uint32_t earlier = map_get(&builder->thread_by_tid, task->tid);
	if (earlier != NO_INDEX && builder->stretch && start_ns > builder->blind_from_ns &&
	    builder_progress(builder, earlier)->first_seen_ns < builder->blind_from_ns)
		end_life(builder, earlier, 0);
	uint32_t thread = identity_find(builder, task->tid, span_of(task->name));
	if (!is_real_thread(thread))
		return;
	join_process(builder, thread, task->pid);
	builder_thread(builder, thread)->in_kernel = task->in_kernel;
	builder_thread(builder, thread)->is_recorder = task->pid == builder->metadata->recorder_pid;
	states_presume(builder, thread, task->state);
}

void identity_list(struct builder *builder, const struct recorded_stretch *stretch)
{
	VECTOR_EACH(task, &stretch->tasks)
		list_task(builder, task);
	VECTOR_EACH(task, &stretch->tasks) {
		uint32_t process = map_get(&builder->process_by_pid, task->pid);
		if (process != NO_INDEX &&
		    builder->timeline->processes.items[process].parent == NO_INDEX)
			builder->timeline->processes.items[process].parent =
				map_get(&builder->process_by_pid, task->parent_pid);
	}
}

void identity_finish(struct builder *builder)
{
	for (uint32_t index = 0; index < builder->progress.count; index++) {
		const struct progress *progress = builder_progress(builder, index);
		struct thread *thread = builder_thread(builder, index);
		/* One that /proc no longer listed after a pause had ended during it. */
		if (progress->phase != PHASE_ENDED)
			states_end_life(builder, index,
					progress->stretch == builder->stretch ? builder->now_ns
									      : 0);
		/* A kernel thread is a process of its own. */
		if (thread->process != NO_INDEX &&
		    timeline_pid_of(builder->timeline, thread) != thread->tid) {
			thread->in_kernel = false;
			uint32_t leader =
				builder->timeline->processes.items[thread->process].leader;
			builder_thread(builder, leader)->in_kernel = false;
		}
	}
}
