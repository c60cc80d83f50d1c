#include "analyzer/timeline/states.h"

#include "analyzer/timeline/checks.h"
#include "analyzer/timeline/spots.h"
#include "common/units.h"

#define DYING_RUN_LIMIT_NS (5 * MILLISECOND)
#define DYING_DELAY_LIMIT_NS (50 * MILLISECOND)
#define DYING_WAIT_RATIO 20

/* Extends the thread's track to end_ns. */
static void extend(struct builder *builder, uint32_t thread, int64_t end_ns, enum state state,
		   uint32_t other)
{
	struct progress *progress = builder_progress(builder, thread);
	struct segment segment = { progress->since_ns, GREATER(end_ns, progress->since_ns), state,
				   state == STATE_UNKNOWN ? 0 : progress->flags, other };
	builder_append(builder, &builder_thread(builder, thread)->track, segment);
	progress->since_ns = segment.end_ns;
	progress->flags = 0;
}

static void enter(struct builder *builder, uint32_t thread, enum phase phase)
{
	struct progress *progress = builder_progress(builder, thread);
	progress->phase = phase;
	progress->listed_state = 0;
	progress->stretch = builder->stretch;
	if (!progress->is_tracked)
		VECTOR_PUSH(&builder->tracked, thread);
	progress->is_tracked = true;
}

static void extend_unknown(struct builder *builder, uint32_t thread, int64_t end_ns)
{
	extend(builder, thread, end_ns, STATE_UNKNOWN, 0);
}

static void end_wait(struct builder *builder, uint32_t thread, int64_t end_ns, uint32_t waker)
{
	struct progress *progress = builder_progress(builder, thread);
	if (waker == NO_INDEX)
		progress->flags |= SEGMENT_OPEN_END;
	size_t waits = builder_thread(builder, thread)->track.waits;
	extend(builder, thread, end_ns, STATE_BLOCKED, waker == NO_INDEX ? ACTOR_UNKNOWN : waker);
	if (progress->wait_facts.spot_ordinal &&
	    builder_thread(builder, thread)->track.waits > waits)
		spots_keep_wait(builder, thread);
	progress->wait_facts = (struct wait_facts){ 0 };
	progress->ran_since_wait_ns = progress->burst_until_ns = 0;
	progress->woke_in_vain = false;
	progress->may_retry = waker != NO_INDEX;
	progress->waker = NO_INDEX;
}

static void begin_open_wait(struct builder *builder, uint32_t thread)
{
	struct progress *progress = builder_progress(builder, thread);
	extend_unknown(builder, thread, builder->sighted_ns);
	progress->wait_facts = (struct wait_facts){ 0 };
	progress->flags =
		SEGMENT_OPEN_START | (progress->listed_state == 'D' ? SEGMENT_UNINTERRUPTIBLE : 0);
	enter(builder, thread, PHASE_BLOCKED);
}

static void end_run(struct builder *builder, uint32_t thread, int64_t end_ns)
{
	struct progress *progress = builder_progress(builder, thread);
	progress->ran_since_wait_ns += GREATER(end_ns - progress->since_ns, 0);
	extend(builder, thread, end_ns, STATE_RUNNING, progress->cpu);
}

/* Writes down whatever the thread is in the middle of. */
static void settle(struct builder *builder, uint32_t thread, int64_t time_ns)
{
	struct progress *progress = builder_progress(builder, thread);
	if (progress->phase == PHASE_UNSEEN && progress->listed_state &&
	    progress->listed_state != 'R')
		begin_open_wait(builder, thread);
	if (progress->phase == PHASE_WOKEN && progress->woken_ns <= time_ns) {
		end_wait(builder, thread, progress->woken_ns, progress->waker);
		progress->phase = PHASE_RUNNABLE;
	}
	if (progress->phase == PHASE_RUNNING)
		end_run(builder, thread, time_ns);
	else if (progress->phase == PHASE_RUNNABLE)
		extend(builder, thread, time_ns, STATE_RUNNABLE, progress->cpu);
	else if (progress->phase == PHASE_BLOCKED || progress->phase == PHASE_WOKEN)
		end_wait(builder, thread, time_ns, NO_INDEX);
	progress->phase = PHASE_UNSEEN;
	progress->listed_state = 0;
	progress->waker = NO_INDEX;
	progress->may_retry = false;
}

static void hand_over_cpu(struct builder *builder, uint32_t cpu, uint32_t thread, int64_t time_ns)
{
	struct cpu_progress *on = &builder->cpus.items[cpu];
	struct segment segment = { on->since_ns, GREATER(time_ns, on->since_ns), STATE_UNKNOWN, 0,
				   0 };
	if (on->current == IDLE_THREAD) {
		segment.state = STATE_BLOCKED;
	} else if (on->current != NO_INDEX) {
		segment.state = STATE_RUNNING;
		segment.other = on->current;
		builder->timeline->cpu_busy_ns +=
			builder_clip(builder, segment.start_ns, segment.end_ns);
	}
	if (segment_ns(&segment))
		builder_append(builder, &builder->timeline->cpus.items[cpu], segment);
	on->current = thread;
	on->interrupt_depth = 0;
	on->since_ns = segment.end_ns;
}

static void begin_run(struct builder *builder, uint32_t thread, uint32_t cpu)
{
	struct progress *progress = builder_progress(builder, thread);
	progress->cpu = cpu;
	progress->has_run = true;
	enter(builder, thread, PHASE_RUNNING);
}

/* The thread is on the CPU, but we did not see it arrive. */
static void find_running(struct builder *builder, uint32_t thread, uint32_t cpu, int64_t since_ns)
{
	struct progress *progress = builder_progress(builder, thread);
	checks_arrival(builder, thread);
	if (progress->phase == PHASE_WOKEN) {
		/* A waking is no proof of a wait: it may have been on the CPU all along. */
		bool never_slept =
			progress->flags & SEGMENT_OPEN_START && since_ns <= progress->woken_ns;
		if (!never_slept)
			end_wait(builder, thread, progress->woken_ns, progress->waker);
	} else if (progress->phase == PHASE_RUNNING) {
		end_run(builder, thread, builder->now_ns);
	}
	extend_unknown(builder, thread, since_ns);
	begin_run(builder, thread, cpu);
}

/* With clocks that disagree, a thread arrives on one CPU before it has left another. */
static bool runs_elsewhere(struct builder *builder, uint32_t thread, uint32_t cpu)
{
	const struct progress *progress = builder_progress(builder, thread);
	return progress->phase == PHASE_RUNNING && progress->cpu != cpu;
}

void states_observe(struct builder *builder, uint32_t cpu, uint32_t thread)
{
	uint32_t supposed = builder->cpus.items[cpu].current;
	if (supposed == thread)
		return;
	int64_t since_ns = builder->now_ns;
	if (supposed == NO_INDEX)
		since_ns = GREATER(builder->cpus.items[cpu].since_ns, builder->sighted_ns);
	if (is_real_thread(supposed) && !runs_elsewhere(builder, supposed, cpu) &&
	    builder_progress(builder, supposed)->phase == PHASE_RUNNING) {
		/* It left unseen, and only an event that has it on a CPU can say more. */
		settle(builder, supposed, builder->cpus.items[cpu].latest_event_ns);
		extend_unknown(builder, supposed, builder->now_ns);
	}
	hand_over_cpu(builder, cpu, thread, since_ns);
	if (is_real_thread(thread))
		find_running(builder, thread, cpu, since_ns);
}

static void switch_out(struct builder *builder, uint32_t thread, const struct event *event)
{
	struct progress *progress = builder_progress(builder, thread);
	int64_t state = event->state;
	if (input_tells(builder->timeline->facts, FACT_CALLS))
		spots_note_switch(builder, event, thread);
	end_run(builder, thread, builder->now_ns);
	if (!(state & (TASK_PREEMPTED - 1))) {
		progress->flags = SEGMENT_PREEMPTED;
		enter(builder, thread, PHASE_RUNNABLE);
		return;
	}
	if (state & TASK_UNINTERRUPTIBLE)
		progress->flags |= SEGMENT_UNINTERRUPTIBLE;
	if (progress->may_retry &&
	    (double)progress->ran_since_wait_ns < builder->timeline->policy->brief_run_ns)
		progress->flags |= SEGMENT_RETRY;
	/* One that woke another in between is on that one's path, so its run must stay. */
	if (progress->woke_in_vain && progress->may_retry)
		VECTOR_PUSH(&builder->patches, (struct patch){ .kind = PATCH_JOIN,
							       .thread = thread,
							       .start_ns = builder->now_ns });
	enter(builder, thread, PHASE_BLOCKED);
}

static void switch_in(struct builder *builder, uint32_t thread, uint32_t cpu)
{
	struct progress *progress = builder_progress(builder, thread);
	int64_t now_ns = builder->now_ns;
	checks_arrival(builder, thread);
	if (progress->phase == PHASE_WOKEN) {
		end_wait(builder, thread, progress->woken_ns, progress->waker);
	} else if (progress->phase == PHASE_BLOCKED) {
		/* No waking came after the switch-out, so one that came early ended the wait at
		 * once. */
		end_wait(builder, thread, progress->waker == NO_INDEX ? now_ns : progress->since_ns,
			 progress->waker);
	} else if (progress->phase == PHASE_RUNNING) {
		end_run(builder, thread, now_ns);
	} else if (progress->phase == PHASE_UNSEEN) {
		/* No waking was seen, so only /proc can say that it was runnable all along. */
		bool was_runnable = progress->listed_state == 'R';
		extend_unknown(builder, thread, was_runnable ? builder->sighted_ns : now_ns);
	}
	/* A preempted thread queues where it was; for a woken one we know only where it ended up.
	 */
	extend(builder, thread, now_ns, STATE_RUNNABLE,
	       progress->flags & SEGMENT_PREEMPTED ? progress->cpu : cpu);
	progress->waker = NO_INDEX;
	begin_run(builder, thread, cpu);
}

void states_switch(struct builder *builder, const struct event *event, uint32_t previous,
		   uint32_t next)
{
	uint32_t cpu = event->cpu;
	states_observe(builder, cpu, previous);
	if (is_real_thread(previous) &&
	    builder_progress(builder, previous)->phase == PHASE_RUNNING &&
	    !runs_elsewhere(builder, previous, cpu))
		switch_out(builder, previous, event);
	hand_over_cpu(builder, cpu, next, builder->now_ns);
	if (is_real_thread(next))
		switch_in(builder, next, cpu);
}

/* Returns whether the waker had woken another just before. */
static bool note_waker(struct builder *builder, uint32_t waker)
{
	struct progress *progress = builder_progress(builder, waker);
	int64_t ran_ns =
		progress->ran_since_wait_ns + GREATER(builder->now_ns - progress->since_ns, 0);
	bool in_burst = ran_ns < progress->burst_until_ns;
	progress->burst_until_ns = ran_ns + (int64_t)builder->timeline->policy->brief_run_ns;
	progress->may_retry = false;
	return in_burst;
}

void states_wake(struct builder *builder, uint32_t thread, uint32_t waker, bool by_packet)
{
	if (waker == actor_of_thread(thread))
		return;
	bool in_burst = actor_is_thread(waker) && note_waker(builder, actor_index(waker));
	struct progress *progress = builder_progress(builder, thread);
	checks_waking(builder, thread);
	if (progress->phase == PHASE_UNSEEN)
		begin_open_wait(builder, thread);
	if (progress->phase != PHASE_BLOCKED && progress->phase != PHASE_RUNNING)
		return;
	progress->waker = waker;
	progress->woken_ns = builder->now_ns;
	if (progress->phase != PHASE_BLOCKED)
		return;
	progress->phase = PHASE_WOKEN;
	progress->flags |= in_burst ? SEGMENT_BURST : 0;
	progress->flags |= waker == ACTOR_TIMER && by_packet ? SEGMENT_BY_PACKET : 0;
}

void states_complete_wake(struct builder *builder, uint32_t thread)
{
	struct progress *progress = builder_progress(builder, thread);
	if (progress->phase == PHASE_RUNNING)
		progress->waker = NO_INDEX;
}

void states_start_life(struct builder *builder, uint32_t thread, uint32_t cpu)
{
	struct progress *progress = builder_progress(builder, thread);
	progress->since_ns = builder->now_ns;
	progress->cpu = cpu;
	enter(builder, thread, builder->is_blind ? PHASE_UNSEEN : PHASE_RUNNABLE);
}

/*
 * On its way to the signal, a thread may wait again for a lock in the kernel: under PREEMPT_RT,
 * even for a spinlock. Those waits are uninterruptible, and brief beside the one that the signal
 * ended.
 */
static bool find_wait_ended_by_signal(const struct track *track, int64_t now_ns,
				      struct cursor *found_out)
{
	struct cursor cursor = { 0 };
	if (!track_previous_wait(track, &cursor))
		return false;
	*found_out = cursor;
	while (cursor.segment.flags & SEGMENT_UNINTERRUPTIBLE &&
	       track_previous_wait(track, &cursor)) {
		int64_t delay_ns = now_ns - cursor.segment.end_ns;
		if (delay_ns > DYING_DELAY_LIMIT_NS)
			break;
		if (segment_ns(&cursor.segment) > delay_ns)
			*found_out = cursor;
	}
	return true;
}

void states_kill(struct builder *builder, uint32_t index)
{
	struct thread *thread = builder_thread(builder, index);
	const struct progress *progress = builder_progress(builder, index);
	builder->killed_ns = builder->now_ns;
	int64_t ran_ns = progress->ran_since_wait_ns + builder->now_ns - progress->since_ns;
	thread->killed_ns = builder->now_ns;
	struct cursor wait;
	if (ran_ns >= DYING_DELAY_LIMIT_NS || !builder_in_window(builder) ||
	    !find_wait_ended_by_signal(&thread->track, builder->now_ns, &wait))
		return;
	/*
	 * One that had run for a while since then was not woken to die. But time that a hypervisor
	 * takes looks like running, so a longer wait is allowed more.
	 */
	int64_t allowed_ns = segment_ns(&wait.segment) / DYING_WAIT_RATIO;
	if (ran_ns >= GREATER(allowed_ns, DYING_RUN_LIMIT_NS))
		return;
	track_disown_wait(&thread->track, wait);
	thread->killed_ns = wait.segment.start_ns;
	thread->killer = wait.segment.other;
}

/* A command's recording may end after a kill has woken its threads, but before they all ran. */
static void presume_killed(struct builder *builder, uint32_t index, int64_t end_ns)
{
	struct thread *thread = builder_thread(builder, index);
	struct cursor last = { 0 };
	if (!builder->killed_ns || thread->killed_ns != INT64_MAX ||
	    end_ns - builder->killed_ns > DYING_DELAY_LIMIT_NS ||
	    !track_seek(&thread->track, &last, thread->track.end_ns) ||
	    last.segment.state != STATE_RUNNABLE || !track_previous(&thread->track, &last) ||
	    last.segment.state != STATE_BLOCKED || !actor_is_thread(last.segment.other) ||
	    llabs(last.segment.end_ns - builder->killed_ns) > DYING_DELAY_LIMIT_NS)
		return;
	track_disown_wait(&thread->track, last);
	thread->killed_ns = last.segment.start_ns;
	thread->killer = last.segment.other;
}

void states_presume(struct builder *builder, uint32_t thread, char state)
{
	struct progress *progress = builder_progress(builder, thread);
	progress->stretch = builder->stretch;
	if (progress->phase != PHASE_UNSEEN || builder->is_blind)
		return;
	enter(builder, thread, PHASE_UNSEEN);
	progress->listed_state = state;
}

void states_end_life(struct builder *builder, uint32_t thread, int64_t end_ns)
{
	settle(builder, thread, end_ns);
	extend_unknown(builder, thread, end_ns);
	builder_progress(builder, thread)->phase = PHASE_ENDED;
}

void states_forget(struct builder *builder, int64_t time_ns)
{
	VECTOR_EACH(thread, &builder->tracked) {
		struct progress *progress = builder_progress(builder, *thread);
		if (progress->phase != PHASE_ENDED)
			settle(builder, *thread, time_ns);
		presume_killed(builder, *thread, time_ns);
		progress->is_tracked = false;
	}
	builder->tracked.count = 0;
	for (uint32_t cpu = 0; cpu < builder->cpus.count; cpu++)
		hand_over_cpu(builder, cpu, NO_INDEX, time_ns);
}
