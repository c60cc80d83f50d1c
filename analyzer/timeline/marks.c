#include "analyzer/timeline/marks.h"

#include <stdlib.h>

#include "analyzer/timeline/endpoints.h"

/* What a thread that makes marks is in the middle of. */
struct marker {
	uint32_t thread;
	bool is_spinning;
	int64_t spin_ns, scope_ns;
	int64_t lock;
	const char *scope; /* Or NULL. */
};

struct release {
	uint32_t thread;
	int64_t time_ns;
};

struct marks {
	struct builder *builder;
	struct map marker_by_thread, release_by_lock;
	VECTOR(struct marker) markers;
	VECTOR(struct release) releases; /* The latest of each lock that anyone has spun on. */
	struct map request_by_id;        /* The open ones. */
	VECTOR(struct request) requests;
	index_vector vacancies; /* Among those. */
	struct map loss_by_process;
	VECTOR(int64_t) losses; /* When each last lost marks. */
};

struct marks *marks_new(struct builder *builder)
{
	struct marks *marks = NEW(struct marks);
	marks->builder = builder;
	return marks;
}

void marks_free(struct marks *marks)
{
	if (!marks)
		return;
	map_release(&marks->marker_by_thread);
	map_release(&marks->release_by_lock);
	free(marks->markers.items);
	free(marks->releases.items);
	map_release(&marks->request_by_id);
	free(marks->requests.items);
	free(marks->vacancies.items);
	map_release(&marks->loss_by_process);
	free(marks->losses.items);
	free(marks);
}

/* A process may only speak for its own threads. */
static uint32_t author_of(struct builder *builder, const struct event *event)
{
	uint32_t thread = map_get(&builder->thread_by_tid, event->tid);
	if (thread == NO_INDEX || event->pid < 0)
		return thread;
	int32_t pid = timeline_pid_of(builder->timeline, builder_thread(builder, thread));
	return pid == event->pid ? thread : NO_INDEX;
}

/* Processes that share a lock, as those of a forking server do, have it at one address. */
static struct release *release_of(struct marks *marks, int64_t lock)
{
	return MAP_ITEM(&marks->release_by_lock, &marks->releases, lock,
			(struct release){ NO_INDEX, 0 });
}

static void end_spin(struct marks *marks, struct marker *marker, int64_t lock)
{
	const struct release *release = release_of(marks, lock);
	if (marker->is_spinning && marker->lock == lock && release->thread != NO_INDEX &&
	    release->thread != marker->thread && release->time_ns > marker->spin_ns)
		VECTOR_PUSH(&marks->builder->patches,
			    (struct patch){ PATCH_SPIN, marker->thread, marker->spin_ns,
					    release->time_ns, actor_of_thread(release->thread) });
	marker->is_spinning = false;
}

static void end_scope(struct marks *marks, struct marker *marker, int64_t time_ns)
{
	struct builder *builder = marks->builder;
	if (marker->scope && builder_clip(builder, marker->scope_ns, time_ns))
		VECTOR_PUSH(&builder_thread(builder, marker->thread)->scopes,
			    (struct named_scope){ marker->scope_ns, time_ns, marker->scope });
	marker->scope = NULL;
}

static void add_progress(struct builder *builder, uint32_t thread, const char *name)
{
	if (!builder_in_window(builder))
		return;
	builder_thread(builder, thread)->progress_points++;
	VECTOR_PUSH(&builder->timeline->progress,
		    (struct progress_point){ builder->now_ns, name, thread });
}

/* An id is unique only within its process. */
static uint64_t request_key(struct marks *marks, uint32_t thread, const struct event *event)
{
	return (uint64_t)event->address ^
	       hash_mix(1, builder_thread(marks->builder, thread)->process);
}

/* An id that is still open was never ended, or is used twice. */
static void begin_request(struct marks *marks, uint32_t thread, const struct event *event)
{
	struct builder *builder = marks->builder;
	uint64_t key = request_key(marks, thread, event);
	uint32_t index = map_get(&marks->request_by_id, key);
	bool is_reused = index != NO_INDEX;
	if (is_reused) {
		uint32_t endpoint = endpoints_find(builder, -1, NULL, thread);
		builder->timeline->endpoints.items[endpoint].unmatched +=
			builder_in_window(builder);
	} else if (marks->vacancies.count) {
		index = marks->vacancies.items[--marks->vacancies.count];
	} else {
		index = marks->requests.count;
		VECTOR_PUSH(&marks->requests, (struct request){ 0 });
	}
	map_set(&marks->request_by_id, key, index);
	marks->requests.items[index] = (struct request){ event->time_ns, event->time_ns,
							 .id = event->address, .reader = thread };
}

static void end_request(struct marks *marks, uint32_t thread, const struct event *event)
{
	uint64_t key = request_key(marks, thread, event);
	uint32_t index = map_get(&marks->request_by_id, key);
	if (index == NO_INDEX)
		return;
	struct request *request = &marks->requests.items[index];
	request->answered_ns = event->time_ns;
	request->sender = thread;
	struct builder *builder = marks->builder;
	uint32_t endpoint = endpoints_find(builder, -1, NULL, thread),
		 loss = map_get(&marks->loss_by_process, builder_thread(builder, thread)->process);
	/* Its own end may be among the lost marks, and this that of a later use of its id. */
	if (loss == NO_INDEX || marks->losses.items[loss] < request->arrived_ns)
		endpoints_add(builder, endpoint, request);
	else if (builder_in_window(builder))
		endpoints_leave_unmatched(&builder->timeline->endpoints.items[endpoint], 0);
	map_remove(&marks->request_by_id, key);
	VECTOR_PUSH(&marks->vacancies, index);
}

static void take(struct marks *marks, struct marker *marker, const struct event *event)
{
	struct builder *builder = marks->builder;
	struct names *names = &builder->timeline->names;
	switch (event->type) {
	case EVENT_SPIN_BEGIN:
		marker->is_spinning = true;
		marker->spin_ns = event->time_ns;
		marker->lock = event->address;
		break;
	case EVENT_SPIN_END:
		end_spin(marks, marker, event->address);
		break;
	case EVENT_SPIN_RELEASE:
		*release_of(marks, event->address) =
			(struct release){ marker->thread, event->time_ns };
		break;
	case EVENT_FALSE_WAKEUP:
		builder_progress(builder, marker->thread)->woke_in_vain = true;
		builder_thread(builder, marker->thread)->false_wakings +=
			builder_in_window(builder);
		break;
	case EVENT_PROGRESS:
		add_progress(builder, marker->thread, names_keep(names, event->label));
		break;
	case EVENT_SCOPE_BEGIN:
		marker->scope = names_keep(names, event->label);
		marker->scope_ns = event->time_ns;
		break;
	case EVENT_REQUEST_BEGIN:
		begin_request(marks, marker->thread, event);
		break;
	case EVENT_REQUEST_END:
		end_request(marks, marker->thread, event);
		break;
	default:
		end_scope(marks, marker, event->time_ns);
	}
}

/* The end of a scope or a spin may be among the missing, so the open ones stop here. */
static void note_loss(struct marks *marks, const struct event *event)
{
	struct builder *builder = marks->builder;
	uint32_t process = map_get(&builder->process_by_pid, event->pid);
	*MAP_ITEM(&marks->loss_by_process, &marks->losses, process, 0) = event->time_ns;
	if (process == NO_INDEX || !builder_in_window(builder))
		return;
	builder->timeline->processes.items[process].lost_marks += LESSER(event->size, UINT32_MAX);
	VECTOR_EACH(marker, &marks->markers) {
		if (builder_thread(builder, marker->thread)->process != process)
			continue;
		end_scope(marks, marker, event->time_ns);
		marker->is_spinning = false;
	}
}

void marks_feed(struct marks *marks, const struct event *event)
{
	if (marks->builder->is_blind)
		return;
	if (event->type == EVENT_MARKS_LOST) {
		note_loss(marks, event);
		return;
	}
	uint32_t thread = author_of(marks->builder, event);
	if (thread == NO_INDEX)
		return;
	builder_thread(marks->builder, thread)->marks++;
	take(marks,
	     MAP_ITEM(&marks->marker_by_thread, &marks->markers, thread,
		      (struct marker){ .thread = thread }),
	     event);
}

void marks_forget(struct marks *marks, int64_t time_ns)
{
	map_release(&marks->request_by_id);
	marks->requests.count = marks->vacancies.count = 0;
	VECTOR_EACH(marker, &marks->markers) {
		end_scope(marks, marker, time_ns);
		if (marker->is_spinning && time_ns > marker->spin_ns)
			VECTOR_PUSH(&marks->builder->patches,
				    (struct patch){ PATCH_SPIN, marker->thread, marker->spin_ns,
						    time_ns, ACTOR_UNKNOWN });
		marker->is_spinning = false;
	}
}
