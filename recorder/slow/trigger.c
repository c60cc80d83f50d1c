#include "recorder/slow/trigger.h"

#include <inttypes.h>

#include "common/text.h"
#include "common/units.h"
#include "recorder/status.h"

/* What queued behind the slow thing is then in the save too. */
#define AFTERMATH_NS (250 * MILLISECOND)
/* How long past the limit a save waits for the slow thing to end. */
#define PATIENCE_NS (2 * SECOND)

struct error *trigger_init(struct trigger *trigger, const struct config *config)
{
	*trigger = (struct trigger){ config, .series.output = config->output };
	if (!config->slow_ns)
		return NULL;
	AUTO(free) char *path = series_next_path(&trigger->series);
	return folder_check(path);
}

void trigger_release(struct trigger *trigger)
{
	series_release(&trigger->series);
}

/* It goes into the recording, where a scrub would leave names, ports and ids as they are. */
static char *describe(const struct slow *slow)
{
	struct quantity length = show_duration(slow->length_ns);
	if (slow->kind == SLOW_STALL)
		return text_format("thread %d %s stalled for %s", slow->tid,
				   slow->is_open ? "was still" : "was", length.text);
	if (slow->kind == SLOW_MARKED_REQUEST)
		return text_format("a marked request of process %d %s %s", slow->tid,
				   slow->is_open ? "was still open after" : "took", length.text);
	return text_format("a request on a %s socket took %s", slow->number ? "TCP" : "Unix",
			   length.text);
}

static void tell_reason(const struct slow *slow, const char *reason)
{
	AUTO(free) char *line = text_copy(reason);
	if (slow->kind == SLOW_MARKED_REQUEST || slow->number)
		text_append(&line, ", %s %" PRIu64,
			    slow->kind == SLOW_MARKED_REQUEST ? "with id" : "on port",
			    slow->number);
	struct task task;
	if (task_read(task_process(slow->tid), slow->tid, &task))
		text_append(&line, ", in %s", task.name);
	status_erase();
	say("slow: %s", line);
}

static void tell_passed_over(struct trigger *trigger)
{
	if (!trigger->passed_over)
		return;
	status_erase();
	say("%s more slow request%s or stall%s came within --save-interval",
	    show_count(trigger->passed_over).text, plural(trigger->passed_over),
	    plural(trigger->passed_over));
	trigger->passed_over = 0;
}

static void save(struct trigger *trigger, struct capture *capture, const char *reason)
{
	const struct slow *slow = &trigger->worst;
	uint64_t most_bytes = trigger->config->save_max_bytes;
	uint64_t used_bytes = series_bytes(&trigger->series);
	uint64_t ring_bytes = capture_totals(capture).bytes;
	if (used_bytes + ring_bytes > most_bytes) {
		say("warning: not saved, since %s on top of the %s saved so far would exceed "
		    "--save-max-size; move or remove saves to make room",
		    show_size(ring_bytes).text, show_size(used_bytes).text);
		return;
	}
	AUTO(free) char *path = series_next_path(&trigger->series);
	struct save_order order = { path, most_bytes - used_bytes, reason, slow->to_ns };
	struct saved saved = { 0 };
	struct error *err = capture_save_ring(capture, &order, &saved);
	if (!err && saved.from_ns > slow->to_ns - slow->length_ns)
		say("warning: the ring no longer held its start; try a larger --ring");
	status_tell_save(path, err, &saved);
	if (!err)
		series_add(&trigger->series, TAKE(path));
}

/* The interval follows a failure too, or a full disk would be tried again and again. */
static void fire(struct trigger *trigger, struct capture *capture)
{
	AUTO(free) char *reason = describe(&trigger->worst);
	tell_passed_over(trigger);
	tell_reason(&trigger->worst, reason);
	save(trigger, capture, reason);
	trigger->due_ns = 0;
	trigger->quiet_until_ns = monotonic_ns() + trigger->config->save_interval_ns;
}

static void look(struct trigger *trigger, struct watch *watch, int64_t patience_ns)
{
	SCOPED(vector_release) slow_vector found = { 0 };
	watch_find_ended(watch, &found);
	VECTOR_EACH(slow, &found)
		trigger->passed_over += slow->to_ns < trigger->quiet_until_ns;
	/* An open one is found only once, so it is left until it can be saved. */
	if (monotonic_ns() >= trigger->quiet_until_ns)
		watch_find_open(watch, patience_ns, &found);
	VECTOR_EACH(slow, &found) {
		if (!slow->is_open && slow->to_ns < trigger->quiet_until_ns)
			continue;
		if (!trigger->due_ns || slow->length_ns > trigger->worst.length_ns)
			trigger->worst = *slow;
		trigger->due_ns = trigger->due_ns ?: slow->to_ns + AFTERMATH_NS;
	}
}

void trigger_tend(struct trigger *trigger, struct capture *capture)
{
	if (!trigger->config->slow_ns)
		return;
	look(trigger, capture_watch(capture), PATIENCE_NS);
	if (trigger->due_ns && monotonic_ns() >= trigger->due_ns)
		fire(trigger, capture);
}

void trigger_settle(struct trigger *trigger, struct capture *capture)
{
	if (!trigger->config->slow_ns || !capture_catch_up(capture))
		return;
	look(trigger, capture_watch(capture), 0);
	if (trigger->due_ns)
		fire(trigger, capture);
	tell_passed_over(trigger);
}
