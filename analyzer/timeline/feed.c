/* Builds a timeline: hands each event to the parts that it concerns, and keeps track of gaps. */
#include <signal.h>

#include "analyzer/input/catalog.h"
#include "analyzer/input/read_ahead.h"
#include "analyzer/timeline/cgroups.h"
#include "analyzer/timeline/checks.h"
#include "analyzer/timeline/identity.h"
#include "analyzer/timeline/interrupts.h"
#include "analyzer/timeline/marks.h"
#include "analyzer/timeline/sockets.h"
#include "analyzer/timeline/spots.h"
#include "analyzer/timeline/states.h"
#include "analyzer/timeline/wakers.h"
#include "common/units.h"

enum {
	/* Lives, not threads at one time. Each takes about half a kilobyte. */
	MOST_THREADS = 4 << 20
};

static void builder_start(struct builder *builder, const struct input_facts *facts,
			  struct timeline_options *options)
{
	*builder = (struct builder){
		.timeline = NEW(struct timeline),
		.options = options,
		.metadata = facts->metadata,
		.is_blind = input_can(facts, CAN_MARK_PAUSES),
		.is_paused = input_can(facts, CAN_MARK_PAUSES),
	};
	builder->timeline->facts = facts;
	builder->timeline->policy = options->policy;
	builder->marks = marks_new(builder);
	builder_add_source(builder, KIND_UNKNOWN, span_of("unknown"));
	builder_add_source(builder, KIND_TIMER, span_of("timer"));
	builder->wakers = wakers_new(builder);
	builder->sockets = sockets_new(builder);
}

static void builder_release(struct builder *builder)
{
	wakers_free(builder->wakers);
	sockets_free(builder->sockets);
	timeline_free(builder->timeline);
	free(builder->progress.items);
	free(builder->cpus.items);
	free(builder->tracked.items);
	free(builder->patches.items);
	marks_free(builder->marks);
	map_release(&builder->thread_by_tid);
	map_release(&builder->process_by_pid);
	map_release(&builder->work_by_pair);
	map_release(&builder->cgroup_by_id);
	keys_release(&builder->spot_keys);
	keys_release(&builder->endpoint_keys);
	keys_release(&builder->peer_keys);
}

/* All that was built lacks a CPU's events, and so has waits that nothing ends. */
static void start_afresh(struct builder *builder, int64_t at_ns)
{
	const struct input_facts *facts = builder->timeline->facts;
	struct timeline_options *options = builder->options;
	options->from_ns = LESSER(GREATER(options->from_ns, at_ns), options->to_ns);
	builder_release(builder);
	builder_start(builder, facts, options);
	builder->now_ns = builder->sighted_ns = builder->timeline->trust.whole_from_ns = at_ns;
}

static void lose_sight(struct builder *builder, int64_t from_ns)
{
	if (builder->is_blind)
		return;
	builder->is_blind = true;
	builder->blind_from_ns = GREATER(from_ns, builder->sighted_ns);
	builder->timeline->observed_ns +=
		builder_clip(builder, builder->sighted_ns, builder->blind_from_ns);
	states_forget(builder, builder->blind_from_ns);
	marks_forget(builder->marks, builder->blind_from_ns);
	VECTOR_PUSH(&builder->timeline->observed,
		    (struct interval){ builder->sighted_ns, builder->blind_from_ns });
	wakers_forget(builder->wakers);
	sockets_forget(builder->sockets);
	checks_forget(builder);
}

static void regain_sight(struct builder *builder, int64_t at_ns)
{
	builder->is_blind = false;
	builder->sighted_ns = at_ns;
}

static void note_loss(struct builder *builder, const struct event *event)
{
	bool lies_behind = event->number < 0;
	int64_t from_ns =
		lies_behind ? builder->cpus.items[event->cpu].latest_event_ns : event->time_ns;
	int64_t until_ns = GREATER(event->number, event->time_ns);
	builder->timeline->lost_ns +=
		builder_clip(builder, GREATER(from_ns, builder->loss_until_ns), until_ns);
	builder->loss_until_ns = GREATER(builder->loss_until_ns, until_ns);
	builder->loss_is_open = lies_behind;
	lose_sight(builder, from_ns);
}

static void feed_note(struct builder *builder, const struct event *event)
{
	if (event->type == EVENT_LOSS) {
		note_loss(builder, event);
		return;
	}
	if (event->type == EVENT_LATE_START) {
		start_afresh(builder, event->time_ns);
		return;
	}
	builder->is_paused = event->type == EVENT_PAUSE;
	if (builder->is_paused) {
		lose_sight(builder, event->time_ns);
		return;
	}
	builder->stretch = event->number;
	if (builder->loss_until_ns <= event->time_ns)
		regain_sight(builder, event->time_ns);
	identity_list(builder, &builder->metadata->stretches.items[event->number]);
}

/* Before Linux 4.14 the bit for parked meant dead, and only kernel threads are ever parked. */
static bool is_last_switch(struct builder *builder, const struct event *event, uint32_t thread)
{
	return event->state & (TASK_DEAD | TASK_ZOMBIE) ||
	       (event->state & TASK_PARKED &&
		!input_can(builder->timeline->facts, CAN_LIST_THREADS) &&
		!builder_thread(builder, thread)->in_kernel);
}

static void feed_switch(struct builder *builder, const struct event *event)
{
	uint32_t previous = identity_current(builder, event, event->subject, event->subject_name);
	uint32_t next = identity_find(builder, event->other, event->other_name);
	builder->cpus.items[event->cpu].left_tid = event->subject;
	if (!builder->is_blind) {
		checks_switch(builder, event, previous, next);
		states_switch(builder, event, previous, next);
	}
	if (is_real_thread(previous) && previous != next &&
	    is_last_switch(builder, event, previous))
		identity_death(builder, previous);
}

static void wake(struct builder *builder, const struct event *event, uint32_t current,
		 uint32_t thread)
{
	uint32_t waker = wakers_identify(builder->wakers, event, current, thread);
	bool by_packet = wakers_is_by_packet(builder->wakers, event);
	struct progress *progress = builder_progress(builder, thread);
	if (progress->phase == PHASE_BLOCKED && progress->wait_facts.spot_ordinal)
		progress->wait_facts.trigger =
			sockets_trigger(builder->sockets, event, thread, waker, by_packet);
	states_wake(builder, thread, waker, by_packet);
}

static void feed_wake(struct builder *builder, const struct event *event, uint32_t current)
{
	uint32_t thread = identity_find(builder, event->subject, event->subject_name);
	builder->timeline->saw_sched_waking |= event->type == EVENT_WAKING;
	if (!is_real_thread(thread) || builder->is_blind)
		return;
	if (event->type == EVENT_WAKEUP && builder->timeline->saw_sched_waking)
		states_complete_wake(builder, thread);
	else if (event->type == EVENT_WAKING ||
		 builder_progress(builder, thread)->phase != PHASE_RUNNING)
		wake(builder, event, current, thread);
}

static void count_reclaim(struct builder *builder, uint32_t thread, bool is_for_cgroup)
{
	struct reclaims *reclaims = &builder_thread(builder, thread)->reclaims;
	*(is_for_cgroup ? &reclaims->for_cgroup : &reclaims->for_machine) +=
		builder_in_window(builder);
}

static void feed_fact(struct builder *builder, const struct event *event, uint32_t current)
{
	if (event->type == EVENT_THREAD)
		identity_describe(builder, event);
	else if (event->type == EVENT_FILE)
		spots_note_file(builder, event);
	else if (event->type == EVENT_CGROUP || event->type == EVENT_THROTTLE)
		cgroups_feed(builder, event);
	else if (event->type == EVENT_SOCKET ||
		 (event->type >= EVENT_SOCKET_SEND && !builder->is_blind))
		sockets_feed(builder->sockets, event, current);
	else if (event->type == EVENT_RECLAIM_BEGIN && is_real_thread(current))
		count_reclaim(builder, current, event->state);
}

static void feed_other(struct builder *builder, const struct event *event)
{
	if (event->type == EVENT_EXEC)
		identity_exec(builder, event);
	uint32_t current = identity_current(builder, event, event->tid, event->task_name);
	if (!builder->is_blind && current != NO_INDEX) {
		checks_event(builder, event, current);
		states_observe(builder, event->cpu, current);
	}
	switch (event->type) {
	case EVENT_WAKING:
	case EVENT_WAKEUP:
		feed_wake(builder, event, current);
		break;
	case EVENT_BIRTH:
		identity_birth(builder, event, current);
		break;
	case EVENT_RENAME:
		identity_find(builder, event->subject < 0 ? event->tid : event->subject,
			      event->subject_name);
		break;
	case EVENT_EXIT:
		if (is_real_thread(current))
			builder_progress(builder, current)->is_exiting = true;
		break;
	case EVENT_SIGNAL:
		if (event->number == SIGKILL && is_real_thread(current) && !builder->is_blind)
			states_kill(builder, current);
		break;
	case EVENT_THREAD ... EVENT_RETRANSMIT_SYNACK:
		feed_fact(builder, event, current);
		break;
	default:
		if (event->type < EVENT_IRQ_ENTRY || builder->is_blind)
			break;
		if (event->type == EVENT_TIMER_ENTRY || event->type == EVENT_TIMER_EXIT)
			sockets_feed(builder->sockets, event, current);
		interrupts_feed(builder, event, current);
		wakers_feed(builder->wakers, event, current);
	}
}

/*
 * A switch is logged before it happens. What follows in the name of the thread that left, such as
 * its stack or a TLB flush, does not show that it is back.
 */
static bool trails_switch(const struct builder *builder, const struct event *event)
{
	return event->type == EVENT_OTHER && event->tid == builder->cpus.items[event->cpu].left_tid;
}

static void regain_sight_if_due(struct builder *builder, int64_t time_ns)
{
	if (builder->is_blind && !builder->is_paused && !builder->loss_is_open &&
	    time_ns >= builder->loss_until_ns)
		regain_sight(builder, builder->loss_until_ns);
}

/* What another host did not see is a gap here too, though nothing is lost. */
static void pass_gaps(struct builder *builder, int64_t time_ns)
{
	const interval_vector *gaps = builder->options->gaps;
	for (; builder->gaps_passed < gaps->count; builder->gaps_passed++) {
		struct interval gap = gaps->items[builder->gaps_passed];
		if (gap.start_ns > time_ns)
			return;
		regain_sight_if_due(builder, gap.start_ns);
		builder->now_ns = GREATER(builder->now_ns, gap.start_ns);
		builder->loss_until_ns = GREATER(builder->loss_until_ns, gap.end_ns);
		lose_sight(builder, gap.start_ns);
	}
}

static void feed(struct builder *builder, const struct event *event)
{
	if (builder->options->gaps)
		pass_gaps(builder, event->time_ns);
	builder->now_ns = event->time_ns;
	while (builder->cpus.count <= event->cpu) {
		VECTOR_PUSH(&builder->cpus, (struct cpu_progress){ .current = NO_INDEX,
								   .entered = NO_INDEX,
								   .left_tid = -1 });
		VECTOR_PUSH(&builder->timeline->cpus, (struct track){ 0 });
	}
	if (builder->loss_is_open && event->type != EVENT_LOSS) {
		builder->timeline->lost_ns +=
			builder_clip(builder, builder->loss_until_ns, event->time_ns);
		builder->loss_until_ns = event->time_ns;
		builder->loss_is_open = false;
	}
	regain_sight_if_due(builder, event->time_ns);

	if (event->type >= EVENT_LOSS) {
		feed_note(builder, event);
		return;
	}
	if (event->is_aside || trails_switch(builder, event))
		return;
	if (event_is_mark(event)) {
		marks_feed(builder->marks, event);
		return;
	}
	if (event->type == EVENT_SWITCH) {
		feed_switch(builder, event);
		wakers_feed(builder->wakers, event, NO_INDEX);
	} else {
		feed_other(builder, event);
	}
	builder->cpus.items[event->cpu].latest_event_ns = event->time_ns;
}

static struct error *feed_all(struct builder *builder, struct input *input)
{
	AUTO(read_ahead_stop) struct read_ahead *ahead = read_ahead_start(input);
	for (;;) {
		const struct event *events = NULL;
		size_t count = 0;
		TRY(read_ahead_next(ahead, &events, &count));
		if (!count)
			return NULL;
		for (size_t i = 0; i < count; i++)
			feed(builder, &events[i]);
		if (builder->timeline->threads.count > MOST_THREADS)
			return error_hint(
				error_new(ERROR_BAD_TRACE,
					  "the trace has more than %s threads, which is the limit",
					  show_count(MOST_THREADS).text),
				"record for a shorter time");
		if (builder->options->on_progress)
			builder->options->on_progress(builder->options->observer, builder->now_ns);
	}
}

static void finish(struct builder *builder)
{
	struct timeline *timeline = builder->timeline;
	if (builder->options->gaps)
		pass_gaps(builder, timeline->facts->duration_ns);
	builder->now_ns = timeline->facts->duration_ns;
	lose_sight(builder, builder->now_ns);
	identity_finish(builder);
	checks_finish(builder);
	wakers_finish(builder->wakers);
	sockets_finish(builder->sockets);
	patches_apply(&builder->patches, timeline);
	timeline->from_ns = builder->options->from_ns;
	timeline->to_ns = LESSER(builder->options->to_ns, builder->now_ns);
	timeline_add_up(timeline);
	VECTOR_PUSH(&timeline->hosts,
		    (struct host){ builder->metadata->host, timeline->facts,
				   .end_cpu = timeline->cpus.count, .trust = timeline->trust,
				   .observed_ns = timeline->observed_ns,
				   .lost_ns = timeline->lost_ns,
				   .cpu_busy_ns = timeline->cpu_busy_ns,
				   .saw_sched_waking = timeline->saw_sched_waking });
	VECTOR_PUSH(&timeline->tiers, (struct tier){ .name = builder->metadata->host });
	timeline_add_to_tier(timeline, 0);
}

struct error *timeline_build(struct input *input, const struct timeline_options *options,
			     struct timeline **timeline_out)
{
	struct timeline_options own_options = *options;
	SCOPED(builder_release) struct builder builder;
	builder_start(&builder, &input->facts, &own_options);
	TRY(feed_all(&builder, input));
	finish(&builder);
	*timeline_out = TAKE(builder.timeline);
	return NULL;
}
