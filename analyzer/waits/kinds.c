/* Gives each wait its kind and cause, from what the table says of its stack and what ended it. */
#include "analyzer/waits/places.h"
#include "analyzer/waits/waits.h"
#include "common/tally.h"

#define RUBY_SLICE_NS (100 * MILLISECOND)

/* How the waits of each group at each site ended. */
struct endings {
	struct tally timeouts, fruitless, by_peers, by_threads;
};

static uint64_t site_key(const struct activity *wait)
{
	return map_pair(wait->group, wait->place.site);
}

static void count_ending(struct endings *endings, const struct activity *wait)
{
	if (wait->logged_waker == ACTOR_TIMER) {
		tally_add(&endings->timeouts, site_key(wait), (int64_t)wait->count);
		tally_add(&endings->fruitless, site_key(wait), (int64_t)wait->fruitless_count);
	} else if (wait->logged_waker != ACTOR_UNKNOWN && wait->place.site != NO_INDEX) {
		tally_add(&endings->by_threads, site_key(wait), (int64_t)wait->count);
	}
	if (wait->logged_waker == actor_of_thread(wait->group))
		tally_add(&endings->by_peers, site_key(wait), (int64_t)wait->count);
}

/* One waiter for Ruby's lock times the holder's slice, and is seldom woken before that ends. */
static bool times_ruby_slice(const struct waits *waits, const struct activity *wait)
{
	if (wait->place.stack == NO_INDEX || !cause_is(wait->cause.name, "sync.condition"))
		return false;
	const frame_vector *frames = stacks_outline(waits->stacks, wait->place.stack);
	return places_in_ruby(frames) && !PASSES_THROUGH(frames, "*sleep*", "rb_thread_wait_for") &&
	       llabs(wait->wait_ns / (int64_t)wait->count - RUBY_SLICE_NS) < RUBY_SLICE_NS / 10;
}

/* Some locks, as CPython's, are waited for in slices. A poller's sleep holds up only the rest. */
static void explain_timeout(const struct waits *waits, const struct endings *endings,
			    struct activity *wait)
{
	const struct policy *policy = waits->timeline->policy;
	double timeouts = (double)tally_sum(&endings->timeouts, site_key(wait));
	/* Any timed wait at a futex is cut short now and then. */
	bool is_futex = strcmp(waits_site(waits, wait)->call ?: "", "futex") == 0;
	wait->in_event_loop = (double)tally_sum(&endings->by_threads, site_key(wait)) >
			      (is_futex ? policy->active_share * timeouts : 0);
	if (cause_is(wait->cause.name, CAUSE_NAME_OF_GIL) || times_ruby_slice(waits, wait) ||
	    (waits_site(waits, wait)->futex && RATIO(tally_sum(&endings->by_peers, site_key(wait)),
						     timeouts) >= policy->lock_handovers)) {
		wait->waker = actor_of_thread(wait->group);
		wait->ending = ENDED_LOOKING;
	} else if (wait->cause.kind == WAIT_POLL ||
		   (wait->ending == ENDED_BY_WAKER && !(wait->flags & SEGMENT_UNINTERRUPTIBLE) &&
		    timeouts >= policy->least_repeats &&
		    RATIO(tally_sum(&endings->fruitless, site_key(wait)), timeouts) >=
			    policy->polling_share)) {
		wait->ending = ENDED_LOOKING;
	}
}

static void find_pollers(struct waits *waits)
{
	AUTO(free) double *surplus = NEW_ARRAY(double, waits->groups->count);
	VECTOR_EACH(wait, &waits->activities)
		surplus[wait->group] +=
			((wait->kind == WAIT_POLL) - waits->timeline->policy->polling_share) *
			(double)wait->count;
	waits->is_poller = NEW_ARRAY(bool, waits->groups->count);
	for (size_t i = 0; i < waits->groups->count; i++)
		waits->is_poller[i] = surplus[i] > 0;
}

/* Where the stack leaves it open, peers that wait for each other are taking turns. */
static enum wait_kind kind_for_thread(const struct waits *waits, const struct activity *wait)
{
	if (wait->logged_waker == ACTOR_UNKNOWN && wait->ending == ENDED_BY_WAKER)
		return WAIT_IDLE;
	if (wait->cause.kind == WAIT_KERNEL_TIMER)
		return WAIT_KERNEL_TIMER;
	/* Java's locks are known by name. A server's thread that has yet to enter the program is
	 * idle. */
	bool is_idle_in_java =
		wait->place.stack != NO_INDEX &&
		stacks_language(waits->stacks, wait->place.stack) == LANGUAGE_JAVA &&
		!places_reach_own_code(stacks_outline(waits->stacks, wait->place.stack));
	bool by_peer =
		wait->waker == actor_of_thread(wait->group) && !is_idle_in_java && !wait->wire;
	if (wait->cause.kind == WAIT_LOCK || (by_peer && wait->cause.kind == WAIT_ANY))
		return WAIT_LOCK;
	return WAIT_HANDOFF;
}

static enum wait_kind kind_for_timer(const struct activity *wait)
{
	enum wait_kind expected = wait->cause.kind;
	if (wait->flags & SEGMENT_UNINTERRUPTIBLE || expected == WAIT_DEVICE ||
	    expected == WAIT_KERNEL_TIMER || cause_is(wait->cause.name, "net.name_lookup"))
		return WAIT_KERNEL_TIMER;
	return wait->ending == ENDED_BY_WAKER ? WAIT_SLEEP : WAIT_POLL;
}

static enum wait_kind kind_of(const struct waits *waits, const struct activity *wait)
{
	const struct timeline *timeline = waits->timeline;
	if (wait->trigger >= TRIGGER_DELAYED_ACK)
		return WAIT_KERNEL_TIMER;
	switch (timeline_kind_of(timeline, wait->waker)) {
	case KIND_THREADS:
		return kind_for_thread(waits, wait);
	case KIND_DISK:
		return WAIT_DEVICE;
	case KIND_NETWORK:
		if (timeline->sources.items[actor_index(wait->waker)].wire)
			return WAIT_DEVICE;
		return RATIO(timeline->sources.items[actor_index(wait->waker)].busy_ns,
			     timeline->observed_ns) < timeline->policy->dominant_share
			       ? WAIT_EXTERNAL
			       : WAIT_DEVICE;
	case KIND_TIMER:
		return kind_for_timer(wait);
	default:
		break;
	}
	if (wait->cause.kind == WAIT_LOCK || wait->cause.kind == WAIT_KERNEL_TIMER)
		return wait->cause.kind;
	if (wait->logged_waker == ACTOR_TIMER)
		return kind_for_timer(wait);
	const char *name = wait->cause.name ?: "";
	if (text_starts_with(name, "socket.") || text_starts_with(name, "event."))
		return WAIT_EXTERNAL;
	return wait->flags == SEGMENT_OPEN ? WAIT_IDLE : WAIT_ANY;
}

/*
 * Without the timers' names, a wait's length tells them apart: an ACK is delayed for 40 ms, data is
 * sent again after 200 ms or more, and a connection is tried again after 1 s. Between two local
 * sockets, only a full queue loses the first attempt.
 */
static enum trigger likely_tcp_timer(const struct input_facts *facts, const struct activity *wait,
				     struct cause place)
{
	if (cause_is(place.name, "socket.accept") || cause_is(place.name, "socket.connect"))
		return TRIGGER_ACCEPT_QUEUE;
	if (input_tells(facts, FACT_TIMER_CALLBACKS))
		return TRIGGER_UNKNOWN;
	if (cause_is(place.name, "socket.write"))
		return TRIGGER_WINDOW_PROBE;
	if (wait->wait_ns / (int64_t)wait->count < 100 * MILLISECOND)
		return wait->longest_ns < 20 * MILLISECOND ? TRIGGER_UNKNOWN : TRIGGER_DELAYED_ACK;
	return TRIGGER_RETRANSMIT;
}

/* Python has semaphores for locks, and for conditions too. Its own frames tell which. */
static bool is_python_lock(const struct waits *waits, const struct activity *wait,
			   struct cause cause)
{
	if (!cause_is(cause.name, "sync.semaphore") ||
	    stacks_language(waits->stacks, wait->place.stack) != LANGUAGE_PYTHON)
		return false;
	const frame_vector *frames = stacks_outline(waits->stacks, wait->place.stack);
	return !PASSES_THROUGH(frames, "Semaphore.acquire", "SimpleQueue.*", "Queue.*",
			       "Thread.join") &&
	       strcmp(places_innermost_in_language(frames)->function, "_worker") != 0;
}

/* With no waker to go by, it takes more to call it a lock. */
static bool is_left_at_python_lock(const struct waits *waits, const struct activity *wait,
				   struct cause cause)
{
	return wait->waker == ACTOR_UNKNOWN &&
	       (cause_is(cause.name, "sync.semaphore") || cause_is(cause.name, "sync.futex")) &&
	       places_take_python_lock(stacks_outline(waits->stacks, wait->place.stack));
}

static struct cause cause_of(const struct waits *waits, const struct activity *wait, bool in_kernel)
{
	struct cause cause = wait->flags & SEGMENT_SPIN
				     ? CAUSE_SPIN
				     : sample_index_cause(waits->index, wait->place.stack);
	bool is_interruptible = !(wait->flags & SEGMENT_UNINTERRUPTIBLE);
	/* A peer that ends a wait within a lookup holds some lock, and is no name server. */
	if ((wait->waker == actor_of_thread(wait->group) &&
	     (cause_is(cause.name, "net.name_lookup") || is_python_lock(waits, wait, cause))) ||
	    is_left_at_python_lock(waits, wait, cause))
		cause = (struct cause){ "lock.user", WAIT_LOCK, "user-space lock",
					.has_rule = true };
	/* A writer that an acknowledgement releases was waiting for room, and not for Nagle. */
	if (wait->trigger == TRIGGER_DELAYED_ACK && cause_is(cause.name, "socket.write"))
		cause = cause_by_tcp_timer(TRIGGER_WINDOW_PROBE);
	else if (wait->trigger >= TRIGGER_DELAYED_ACK)
		cause = cause_by_tcp_timer(wait->trigger);
	else if (wait->flags & SEGMENT_BY_PACKET)
		cause = cause_by_tcp_timer(likely_tcp_timer(waits->timeline->facts, wait, cause));
	/* Every driver has a loop of its own to wait for work in: no table can list them all. */
	else if (!cause.has_rule && in_kernel && is_interruptible)
		cause = CAUSE_IDLE_IN_KERNEL;
	else if (!cause.words && wait->flags == SEGMENT_OPEN)
		cause = CAUSE_ASLEEP;
	else if (!cause.words)
		cause = cause_by_waker(timeline_kind_of(waits->timeline, wait->logged_waker),
				       is_interruptible);
	if (wait->place.scope) {
		cause.words = wait->place.scope;
		cause.is_idle = false;
	}
	return cause;
}

/* The kind can say more than the stack and the waking did. */
static void refine(struct activity *wait)
{
	/* A sleep that outlasts the recording is waiting for its timer all the same. */
	if (wait->kind == WAIT_KERNEL_TIMER || wait->kind == WAIT_POLL ||
	    (wait->cause.kind == WAIT_SLEEP && wait->waker == ACTOR_UNKNOWN))
		wait->waker = ACTOR_TIMER;
	if (wait->kind == WAIT_SLEEP || wait->kind == WAIT_POLL)
		wait->cause.name = "sleep";
	else if (wait->kind == WAIT_KERNEL_TIMER && wait->cause.kind != WAIT_KERNEL_TIMER &&
		 !cause_is(wait->cause.name, "net.name_lookup"))
		wait->cause.name = "kernel.timer";
	/* Most threads of a machine never stir, and would bury the waits that did happen. */
	wait->cause.is_idle |= wait->kind != WAIT_LOCK && wait->flags == SEGMENT_OPEN;
}

void waits_settle(struct waits *waits)
{
	struct endings endings = { 0 };
	VECTOR_EACH(wait, &waits->activities)
		count_ending(&endings, wait);
	VECTOR_EACH(wait, &waits->activities) {
		if (!wait->count)
			continue;
		const struct thread *member =
			&waits->timeline->threads.items[waits->groups->first[wait->group]];
		wait->cause = cause_of(waits, wait, member->in_kernel);
		if (wait->logged_waker == ACTOR_TIMER && wait->cause.kind != WAIT_KERNEL_TIMER &&
		    wait->ending != ENDED_UNSEEN)
			explain_timeout(waits, &endings, wait);
		wait->kind = kind_of(waits, wait);
		refine(wait);
	}
	tally_release(&endings.timeouts);
	tally_release(&endings.fruitless);
	tally_release(&endings.by_peers);
	find_pollers(waits);
	tally_release(&endings.by_threads);
}
