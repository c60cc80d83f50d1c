#include "analyzer/timeline/wakers.h"

#include "analyzer/input/catalog.h"
#include "analyzer/timeline/disks.h"
#include "analyzer/timeline/network.h"
#include "common/units.h"

enum {
	SOFTIRQ_TIMER = 1,
	SOFTIRQ_NET_TX = 2,
	SOFTIRQ_NET_RX = 3,
	SOFTIRQ_HRTIMER = 8
};
/* We do not see where a kernel thread's work item ends, so its cause lapses after this long. */
#define WORK_ITEM_NS MILLISECOND

/* What a CPU is doing in one context. Contexts nest: task, softirq, hardirq. */
struct level {
	bool is_open;
	int64_t softirq;  /* The vector, or -1. */
	uint32_t handler; /* The named interrupt as an actor, or NO_INDEX. */
	uint32_t cause;   /* The timer, the disk or the packet's sender; or NO_INDEX. */
	int64_t cause_ns;
	bool by_packet;
};

struct cpu_levels {
	struct level at[CONTEXT_UNKNOWN];
	bool is_in_use;     /* Since the latest switch. */
	bool in_bare_timer; /* x86 logs no irq_handler_entry for its timer interrupt. */
};

struct wakers {
	struct builder *builder;
	struct disks *disks;
	struct network *network;
	VECTOR(struct cpu_levels) cpus;
	struct names interrupt_names;
	index_vector interrupts; /* Actors, numbered like the names. */
};

#define CLOSED                                                        \
	{                                                             \
		.softirq = -1, .handler = NO_INDEX, .cause = NO_INDEX \
	}
static const struct level closed = CLOSED;
static const struct cpu_levels all_closed = { .at = { CLOSED, CLOSED, CLOSED } };

struct wakers *wakers_new(struct builder *builder)
{
	struct wakers *wakers = NEW(struct wakers);
	wakers->builder = builder;
	wakers->disks = disks_new(builder);
	wakers->network = network_new(builder);
	return wakers;
}

void wakers_free(struct wakers *wakers)
{
	if (!wakers)
		return;
	disks_free(wakers->disks);
	network_free(wakers->network);
	names_release(&wakers->interrupt_names);
	free(wakers->interrupts.items);
	free(wakers->cpus.items);
	free(wakers);
}

static struct cpu_levels *levels_of(struct wakers *wakers, uint32_t cpu)
{
	while (wakers->cpus.count <= cpu)
		VECTOR_PUSH(&wakers->cpus, all_closed);
	return &wakers->cpus.items[cpu];
}

static enum context context_of(const struct cpu_levels *levels, const struct event *event)
{
	if (event->context != CONTEXT_UNKNOWN)
		return event->context;
	if (levels->at[CONTEXT_HARDIRQ].is_open)
		return CONTEXT_HARDIRQ;
	return levels->at[CONTEXT_SOFTIRQ].is_open ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

static uint32_t named_interrupt(struct wakers *wakers, struct span name)
{
	uint32_t index = names_number(&wakers->interrupt_names, name);
	if (index == wakers->interrupts.count)
		VECTOR_PUSH(&wakers->interrupts, actor_of_source(builder_add_source(
							 wakers->builder, KIND_INTERRUPT, name)));
	return wakers->interrupts.items[index];
}

static uint32_t softirq_cause(struct wakers *wakers, int64_t vector)
{
	static const char *const names[] = {
		"HI softirq",      [4] = "BLOCK softirq", "IRQ_POLL softirq",
		"TASKLET softirq", "SCHED softirq",       [9] = "RCU softirq",
	};
	if (vector == SOFTIRQ_TIMER || vector == SOFTIRQ_HRTIMER)
		return ACTOR_TIMER;
	if (vector == SOFTIRQ_NET_TX || vector == SOFTIRQ_NET_RX)
		return network_likeliest_interface(wakers->network, vector == SOFTIRQ_NET_TX);
	bool is_named = vector >= 0 && vector < (int64_t)ARRAY_SIZE(names) && names[vector];
	return named_interrupt(wakers, span_of(is_named ? names[vector] : "softirq"));
}

static void set_cause(struct level *level, const struct event *event, uint32_t cause)
{
	level->cause = cause;
	level->cause_ns = event->time_ns;
	level->by_packet = event->type == EVENT_NET_RECEIVE;
}

static void feed_timer(struct cpu_levels *levels, const struct event *event)
{
	bool enters = event->type == EVENT_TIMER_ENTRY;
	if (enters && event->context == CONTEXT_UNKNOWN &&
	    context_of(levels, event) == CONTEXT_TASK)
		levels->in_bare_timer = levels->at[CONTEXT_HARDIRQ].is_open = true;
	set_cause(&levels->at[context_of(levels, event)], event, enters ? ACTOR_TIMER : NO_INDEX);
	if (!enters && levels->in_bare_timer)
		levels->in_bare_timer = levels->at[CONTEXT_HARDIRQ].is_open = false;
}

static void feed_device(struct wakers *wakers, struct cpu_levels *levels, const struct event *event,
			uint32_t current)
{
	enum context context = context_of(levels, event);
	struct level *level = &levels->at[context];
	uint32_t thread = context == CONTEXT_TASK && is_real_thread(current) ? current : NO_INDEX;
	if (event_is_disk(event)) {
		uint32_t disk = disks_feed(wakers->disks, event, thread);
		if (event->type == EVENT_DISK_COMPLETE)
			set_cause(level, event, disk);
		return;
	}
	/* A reply, such as an ACK, is caused by whoever sent the packet being handled. */
	uint32_t sender = thread != NO_INDEX ? actor_of_thread(thread) : level->cause;
	uint32_t cause = network_feed(wakers->network, event, sender);
	if (cause != NO_INDEX)
		set_cause(level, event, cause);
}

void wakers_feed(struct wakers *wakers, const struct event *event, uint32_t current)
{
	struct cpu_levels *levels = levels_of(wakers, event->cpu);
	struct level *hard = &levels->at[CONTEXT_HARDIRQ], *soft = &levels->at[CONTEXT_SOFTIRQ];
	levels->is_in_use |= event->type != EVENT_SWITCH;
	switch (event->type) {
	case EVENT_SWITCH:
		if (levels->is_in_use)
			*levels = all_closed;
		break;
	case EVENT_IRQ_ENTRY:
		*hard = (struct level){ true, -1, named_interrupt(wakers, event->label),
					.cause = NO_INDEX };
		break;
	case EVENT_IRQ_EXIT:
		*hard = closed;
		break;
	case EVENT_SOFTIRQ_ENTRY:
		*hard = closed;
		*soft = (struct level){ true, event->number, NO_INDEX, .cause = NO_INDEX };
		break;
	case EVENT_SOFTIRQ_EXIT:
		*soft = closed;
		*hard = closed;
		break;
	case EVENT_TIMER_ENTRY:
	case EVENT_TIMER_EXIT:
		feed_timer(levels, event);
		break;
	default:
		feed_device(wakers, levels, event, current);
	}
}

/* Threaded interrupts and kworkers complete requests in task context, on the device's behalf. */
static bool acts_for_device(struct wakers *wakers, const struct level *level, uint32_t current)
{
	const char *name = builder_thread(wakers->builder, current)->name;
	return level->cause != NO_INDEX && builder_thread(wakers->builder, current)->in_kernel &&
	       wakers->builder->now_ns - level->cause_ns < WORK_ITEM_NS &&
	       (text_starts_with(name, "irq/") || text_starts_with(name, "kworker/"));
}

/*
 * These are woken as an interrupt ends, by which time the context is that of the thread that it
 * landed on. Under PREEMPT_RT that happens for most timers.
 */
static bool serves_softirqs(struct wakers *wakers, uint32_t index)
{
	const char *name = builder_thread(wakers->builder, index)->name;
	return builder_thread(wakers->builder, index)->in_kernel &&
	       (text_starts_with(name, "ksoftirqd/") || text_starts_with(name, "ktimers/"));
}

uint32_t wakers_identify(struct wakers *wakers, const struct event *event, uint32_t current,
			 uint32_t thread)
{
	struct cpu_levels *levels = levels_of(wakers, event->cpu);
	enum context context = context_of(levels, event);
	const struct level *level = &levels->at[context];
	if (context == CONTEXT_TASK) {
		if (!is_real_thread(current))
			return ACTOR_UNKNOWN;
		if (serves_softirqs(wakers, thread))
			return named_interrupt(wakers, span_of("softirq"));
		return acts_for_device(wakers, level, current) ? level->cause
							       : actor_of_thread(current);
	}
	/* Woken by the answer to its own packet, a thread was waiting for the network. */
	if (level->cause != NO_INDEX && level->cause != actor_of_thread(thread))
		return level->cause;
	if (context == CONTEXT_SOFTIRQ)
		return softirq_cause(wakers, level->softirq);
	return level->handler != NO_INDEX ? level->handler
					  : named_interrupt(wakers, span_of("interrupt"));
}

bool wakers_is_by_packet(struct wakers *wakers, const struct event *event)
{
	const struct cpu_levels *levels = levels_of(wakers, event->cpu);
	return levels->at[context_of(levels, event)].by_packet;
}

void wakers_forget(struct wakers *wakers)
{
	wakers->cpus.count = 0;
	disks_forget(wakers->disks);
	network_forget(wakers->network);
}

void wakers_finish(struct wakers *wakers)
{
	disks_finish(wakers->disks);
	network_finish(wakers->network);
}
