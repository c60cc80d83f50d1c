/* Goes through each thread's waits in order, and finds the effective waker of each. */
#include "analyzer/waits/locks.h"
#include "analyzer/waits/waits.h"

/* Without stacks, one sleep before a wait is ordinary: it takes a series to be retries. */
enum {
	SERIES = 2
};

struct wait {
	struct segment segment;
	struct placement place;
	uint32_t *slot;
	uint64_t call; /* The waits of one system call share a number; 0 if that is unknown. */
	uint32_t thread, waker;
	enum ending ending;
	enum trigger trigger;
	const struct flight *flight;
	bool is_presumed, is_fruitless;
};

struct classifier {
	struct waits *waits;
	struct inference *inference;
	struct locks *locks;
	struct keys keys, alike, call_sites;
	index_vector first_alike;
	VECTOR(struct wait) timeouts; /* The latest series, whose meaning is not known yet. */
	double slots_a_ns;
	uint64_t calls;
};

static bool is_lifelong(const struct timeline *timeline, const struct wait *wait)
{
	return wait->segment.flags & SEGMENT_OPEN_START ||
	       RATIO(segment_ns(&wait->segment), timeline->observed_ns) >=
		       timeline->policy->saturated_share;
}

static struct activity *activity_of(struct classifier *classifier, const struct wait *wait)
{
	struct waits *waits = classifier->waits;
	const struct placement *place = &wait->place;
	uint32_t group = waits->groups->of[wait->thread];
	uint32_t logged = groups_actor(waits->groups, wait->segment.other),
		 waker = groups_actor(waits->groups, wait->waker);
	uint32_t flags = wait->segment.flags & (SEGMENT_SPIN | SEGMENT_UNINTERRUPTIBLE);
	flags |= wait->segment.flags & SEGMENT_OPEN_END && is_lifelong(waits->timeline, wait)
			 ? SEGMENT_OPEN
			 : 0;
	flags |= logged == ACTOR_TIMER ? wait->segment.flags & SEGMENT_BY_PACKET : 0;
	uint64_t key[] = { map_pair(group, place->site), map_pair(logged, waker),
			   map_pair(flags, !wait->flight << 6 | wait->trigger << 3 |
						   wait->ending << 1 | wait->is_presumed),
			   (uintptr_t)place->scope, map_pair(place->stack, place->is_sampled) };
	size_t index =
		waits->groups->count * STATE_COUNT + keys_number(&classifier->keys, KEY_OF(key));
	if (index < waits->activities.count)
		return &waits->activities.items[index];
	/* An interpreter runs all kinds of code at one site. */
	bool is_interpreted = place->stack != NO_INDEX &&
			      stacks_language(waits->stacks, place->stack) == LANGUAGE_PYTHON;
	uint32_t code = is_interpreted ? stacks_user_part(waits->stacks, place->stack) : NO_INDEX;
	uint32_t first = *KEYED_ITEM(&classifier->alike, &classifier->first_alike,
				     KEY(key[0], key[1], key[2], key[3], code), index);
	VECTOR_PUSH(&waits->activities,
		    (struct activity){ group, STATE_BLOCKED, *place, logged, waker,
				       .ending = wait->ending, .trigger = wait->trigger,
				       .flags = flags, .is_presumed = wait->is_presumed,
				       .first_alike = first });
	VECTOR_LAST(&waits->activities)->call_site =
		KEYED_ITEM(&classifier->call_sites, &waits->call_sites, KEY(key[0]),
			   (struct call_site){ 0 }) -
		waits->call_sites.items;
	if (wait->flight)
		VECTOR_LAST(&waits->activities)->wire =
			&waits->timeline->wires.items[wait->flight->wire];
	VECTOR_PUSH(&waits->of_group[group], index);
	return VECTOR_LAST(&waits->activities);
}

static void count_call(struct call_site *site, uint64_t call)
{
	site->waits++;
	site->calls += site->latest_call != call;
	site->latest_call = call;
}

static void count(struct classifier *classifier, const struct wait *wait)
{
	struct waits *waits = classifier->waits;
	struct activity *activity = activity_of(classifier, wait);
	*wait->slot = activity - waits->activities.items;
	if (wait->waker != wait->segment.other && actor_is_thread(wait->waker))
		map_set(&waits->wakers, wait->slot - waits->of_wait, wait->waker);
	if (wait->call)
		count_call(&waits->call_sites.items[activity->call_site], wait->call);
	activity->count++;
	activity->fruitless_count += wait->is_fruitless;
	activity->open_count += (wait->segment.flags & SEGMENT_OPEN) != 0;
	activity->wait_ns += segment_ns(&wait->segment);
	if (wait->flight)
		activity->flight_ns += wait->segment.end_ns -
				       GREATER(wait->flight->sent_ns, wait->segment.start_ns);
	activity->longest_ns = GREATER(activity->longest_ns, segment_ns(&wait->segment));
	int slot = (int)(classifier->slots_a_ns *
			 (double)(wait->segment.end_ns - waits->timeline->from_ns));
	activity->spread |= UINT64_C(1) << LESSER(slot, 63);
}

/* A timed wait that expires, does next to nothing and waits again is part of the last one. */
static void end_timeouts(struct classifier *classifier, const struct wait *last)
{
	if (!classifier->timeouts.count)
		return;
	const struct site *sites = classifier->waits->index->sites.items;
	uint32_t site = VECTOR_LAST(&classifier->timeouts)->place.site;
	bool joins = last && (classifier->timeouts.count >= SERIES ||
			      (site != NO_INDEX && last->place.site != NO_INDEX &&
			       sites[site].user_stack == sites[last->place.site].user_stack));
	VECTOR_EACH(timeout, &classifier->timeouts) {
		timeout->waker = joins ? last->segment.other : ACTOR_TIMER;
		timeout->ending = joins ? ENDED_EARLY : ENDED_BY_WAKER;
		count(classifier, timeout);
	}
	classifier->timeouts.count = 0;
}

/* One that dies with its process was woken by the thread that ended the process. */
static void explain_open_end(const struct classifier *classifier, struct wait *wait)
{
	const struct waits *waits = classifier->waits;
	const struct thread *threads = waits->timeline->threads.items,
			    *thread = &threads[wait->thread];
	const struct wait_sample *seen =
		sample_index_find(waits->index, wait->thread, &wait->segment);
	wait->ending = ENDED_UNSEEN;
	if (seen && sample_index_cause(waits->index, seen->stack).kind == WAIT_LOCK) {
		wait->waker = locks_holder(classifier->locks, seen, &wait->is_presumed);
	} else if (wait->segment.start_ns == thread->killed_ns && actor_is_thread(thread->killer) &&
		   threads[actor_index(thread->killer)].process == thread->process) {
		wait->waker = thread->killer;
		wait->ending = ENDED_BY_WAKER;
	}
}

static bool could_be_woken(const struct waits *waits, const struct wait *timeout)
{
	enum wait_kind kind = sample_index_cause(waits->index, timeout->place.stack).kind;
	return !(timeout->segment.flags & (SEGMENT_UNINTERRUPTIBLE | SEGMENT_BY_PACKET)) &&
	       kind != WAIT_SLEEP && kind != WAIT_POLL && kind != WAIT_KERNEL_TIMER;
}

/* A wait on a descriptor ends with something to read, however little that leads to. */
static bool was_fruitless(const struct waits *waits, const struct wait *wait,
			  const struct wait *next)
{
	if (!(next->segment.flags & SEGMENT_RETRY) ||
	    waits->timeline->threads.items[wait->thread].progress_points)
		return false;
	const char *call = wait->place.site == NO_INDEX ? "futex" : waits->index->sites.items[wait->place.site].call ?: "";
	if (wait->segment.other == ACTOR_TIMER)
		return next->segment.other == ACTOR_TIMER ||
		       (wait->place.site != NO_INDEX && wait->place.site == next->place.site);
	return ((wait->segment.flags & (SEGMENT_BURST | SEGMENT_UNINTERRUPTIBLE)) ==
			SEGMENT_BURST &&
		wait->place.site == next->place.site && strcmp(call, "futex") == 0);
}

/* The GIL is waited for in slices, and whoever lets it go at last may have had it only briefly. */
static bool find_gil_holder(const struct waits *waits, struct wait *timeout)
{
	if (!cause_is(sample_index_cause(waits->index, timeout->place.stack).name,
		      CAUSE_NAME_OF_GIL))
		return false;
	const struct thread *threads = waits->timeline->threads.items;
	int64_t end_ns = timeout->segment.end_ns;
	uint32_t holder =
		sample_index_gil_holder(waits->index, threads[timeout->thread].process, end_ns);
	struct cursor cursor = { 0 };
	if (holder == NO_INDEX || holder == timeout->thread ||
	    !track_seek(&threads[holder].track, &cursor, end_ns) ||
	    (cursor.segment.state == STATE_BLOCKED &&
	     !(cursor.segment.flags & SEGMENT_UNINTERRUPTIBLE)))
		return false;
	timeout->waker = actor_of_thread(holder);
	timeout->ending = ENDED_UNSEEN;
	return true;
}

static void classify(struct classifier *classifier, struct wait *wait)
{
	if (wait->waker == ACTOR_TIMER && find_gil_holder(classifier->waits, wait)) {
		count(classifier, wait);
		return;
	}
	if (!(wait->segment.flags & SEGMENT_RETRY))
		end_timeouts(classifier, NULL);
	if (wait->waker == ACTOR_TIMER && could_be_woken(classifier->waits, wait)) {
		VECTOR_PUSH(&classifier->timeouts, *wait);
		return;
	}
	if (wait->waker == ACTOR_UNKNOWN)
		explain_open_end(classifier, wait);
	/* A page fault or a kernel's lock that follows timeouts is not what they were waiting for.
	 */
	bool ends_series =
		wait->waker != ACTOR_TIMER && !(wait->segment.flags & SEGMENT_UNINTERRUPTIBLE);
	end_timeouts(classifier, ends_series ? wait : NULL);
	count(classifier, wait);
}

static void classify_thread(struct classifier *classifier, uint32_t thread)
{
	struct waits *waits = classifier->waits;
	const struct track *track = &waits->timeline->threads.items[thread].track;
	struct wait pair[2] = { 0 }, *wait = pair, *next = pair + 1;
	for (struct cursor cursor = { 0 }; track_next_wait(track, &cursor);) {
		*next = (struct wait){
			cursor.segment, .thread = thread, .waker = cursor.segment.other,
			.slot = &waits->of_wait[waits->first_of[thread] + cursor.waits_before]
		};
		inference_place(classifier->inference, thread, &cursor, &next->place);
		struct wait_facts facts =
			thread_wait_facts(&waits->timeline->threads.items[thread], &cursor);
		next->trigger = facts.trigger;
		next->flight = thread_flight(&waits->timeline->threads.items[thread], &cursor);
		classifier->calls += !facts.continues_call;
		next->call = facts.begins_call || facts.continues_call ? classifier->calls : 0;
		if (wait->slot) {
			wait->is_fruitless = was_fruitless(waits, wait, next);
			classify(classifier, wait);
		}
		wait = next;
		next = pair + (wait == pair);
	}
	if (wait->slot)
		classify(classifier, wait);
	end_timeouts(classifier, &(struct wait){ .place = NOWHERE });
}

struct waits *waits_classify(const struct sample_index *index, const struct groups *groups)
{
	const struct timeline *timeline = index->timeline;
	struct waits *waits = NEW(struct waits);
	*waits = (struct waits){ timeline, index, index->samples->stacks, groups,
				 .first_of = NEW_ARRAY(size_t, timeline->threads.count + 1) };
	for (uint32_t i = 0; i < groups->count * STATE_COUNT; i++)
		VECTOR_PUSH(&waits->activities, (struct activity){ i / STATE_COUNT, i % STATE_COUNT,
								   NOWHERE, .first_alike = i });
	for (uint32_t i = 0; i < timeline->threads.count; i++)
		waits->first_of[i + 1] =
			waits->first_of[i] + timeline->threads.items[i].track.waits;
	waits->of_group = NEW_ARRAY(index_vector, groups->count);
	waits->of_wait = NEW_ARRAY(uint32_t, waits->first_of[timeline->threads.count]);

	struct classifier classifier = { waits, inference_new(index, groups), locks_find(index),
					 .slots_a_ns =
						 RATIO(64, timeline->to_ns - timeline->from_ns) };
	for (uint32_t i = 0; i < timeline->threads.count; i++)
		classify_thread(&classifier, i);
	inference_free(classifier.inference);
	locks_free(classifier.locks);
	keys_release(&classifier.keys);
	keys_release(&classifier.alike);
	keys_release(&classifier.call_sites);
	free(classifier.first_alike.items);
	free(classifier.timeouts.items);
	waits_settle(waits);
	waits_name_peers(waits);
	return waits;
}

void waits_free(struct waits *waits)
{
	if (!waits)
		return;
	free(waits->activities.items);
	free(waits->call_sites.items);
	free(waits->of_wait);
	for (size_t i = 0; i < waits->groups->count; i++)
		free(waits->of_group[i].items);
	free(waits->of_group);
	map_release(&waits->wakers);
	free(waits->first_of);
	free(waits->is_poller);
	free(waits);
}
