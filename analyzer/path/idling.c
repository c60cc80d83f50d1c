/* What the walk of one request makes of a thread that is waiting for work. */
#include "analyzer/path/walker.h"

uint32_t idling_running_peer(struct walker *walker, int64_t least_ns)
{
	uint32_t process = walker->threads[walker->thread].process;
	const struct host *host =
		timeline_host_of(walker->graph->timeline, &walker->threads[walker->thread]);
	for (uint32_t cpu = host->first_cpu; process != NO_INDEX && cpu < host->end_cpu; cpu++) {
		const struct segment *held = walker_holder_at(walker, cpu, walker->now_ns);
		if (held->state == STATE_RUNNING && held->other != walker->thread &&
		    segment_ns(held) >= least_ns && walker->threads[held->other].process == process)
			return held->other;
	}
	return NO_INDEX;
}

/* A runtime moves its tasks between the threads that serve, and need not wake one to do so. */
static bool move_to_busy_peer(struct walker *walker)
{
	uint32_t peer = idling_running_peer(walker, (int64_t)walker->graph->policy->long_hold_ns);
	if (peer == NO_INDEX || !walker->threads[peer].traffic ||
	    !walker->threads[peer].traffic->requests || !walker_may_jump(walker))
		return false;
	walker->thread = peer;
	walker->has_waited = false;
	return true;
}

static bool is_at_home(const struct walker *walker, uint32_t thread)
{
	return walker->threads[thread].process == walker->threads[walker->home].process;
}

/* A backend that is idle does not have the request, so that is still with its caller. */
static void idle(struct walker *walker, const struct segment *wait, uint32_t waker, bool at_its_end)
{
	bool is_away = !walker->detours.count && !is_at_home(walker, walker->thread);
	if (is_away && at_its_end && actor_is_thread(waker) &&
	    is_at_home(walker, actor_index(waker)) && walker_may_jump(walker)) {
		walker->thread = actor_index(waker);
		walker->has_waited = false;
		return;
	}
	if (walker->releaser == NO_INDEX && !is_away && !walker->detours.count &&
	    actor_is_thread(waker) && walker->activity->trigger == TRIGGER_REQUEST)
		walker->releaser = graph_vertex_of(walker->graph, waker);
	uint32_t thread = is_away ? walker->home : walker->thread;
	walker_take_step(walker, wait->start_ns,
			 (struct step){ .vertex = walker->graph->vertex_of_thread[thread],
					.on = walker->releaser,
					.resource = RESOURCE_UNKNOWN,
					.thread = thread,
					.within = walker->activity });
}

/* A holder that is tied to one client waits for that client's next word. */
static bool waits_for_own_client(const struct walker *walker)
{
	const struct traffic *traffic = walker->threads[walker->thread].traffic;
	return walker->detours.count && traffic && traffic->requests;
}

bool idling_step_over(struct walker *walker, const struct segment *wait, uint32_t waker,
		      bool at_its_end)
{
	const struct activity *activity = walker->activity;
	bool in_loop = is_loop_wait(&walker->threads[walker->thread], activity),
	     by_client = activity->trigger == TRIGGER_REQUEST;
	if (!walker->has_waited) {
		walker->awaited =
			in_loop && !by_client && !actor_is_thread(waker) ? activity : NULL;
		walker->awaited_source = waker;
		walker->has_waited = true;
	}
	if (in_loop ? !by_client && activity->ending == ENDED_BY_WAKER && actor_is_thread(waker)
		    : !by_client || waits_for_own_client(walker))
		return false;
	if (walker->awaited && walker->awaited->group == activity->group) {
		walker->activity = walker->awaited;
		walker_wait_for_source(walker, wait->start_ns, walker->awaited_source);
	} else if (!activity->cause.is_idle || !move_to_busy_peer(walker)) {
		idle(walker, wait, waker, at_its_end);
	}
	return true;
}
