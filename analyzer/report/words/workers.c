/* Too few workers, too small a pool, and too wide a lock. */
#include <math.h>

#include "analyzer/graph/labels.h"
#include "analyzer/report/words/fixes.h"
#include "analyzer/report/words/hosts.h"
#include "analyzer/waits/places.h"

static const char *noun_for(const struct graph *graph, uint32_t group, double count)
{
	bool are_processes = labels_are_processes(graph->timeline, graph_vertex(graph, group));
	if (count == 1)
		return are_processes ? "process" : "thread";
	return are_processes ? "processes" : "threads";
}

const char *workers_program(const struct graph *graph, uint32_t group)
{
	const struct vertex *vertex = graph_vertex(graph, group);
	return strchr(vertex->title, '(') && !timeline_is_joined(graph->timeline) ? vertex->name
										  : vertex->title;
}

/* "waiting for postgres" */
static char *name_job(const struct graph *graph, const struct finding *finding)
{
	const struct activity *wait = finding->crew.wait;
	const struct limit *top = finding->holding.limit ?: finding->limits.items;
	if (!wait || finding->crew.waiting_share < graph->policy->leading_share)
		return words_limit(graph, top);
	uint32_t callee = waker_group(wait);
	if (finding->crew.is_tied && is_wait_for_client(wait))
		return text_copy("waiting for the one client that each is tied to, by keep-alive "
				 "or a slow transfer");
	if (cause_is(wait->cause.name, "net.name_lookup"))
		return text_copy("waiting for name lookups");
	if (wait->wire && top->item.on == graph->vertex_of_source[wait->wire->source])
		return text_format("on round trips over the network (%s each) to %s",
				   show_duration(wire_round_trip_ns(wait->wire)
							 ?: wait->wire->least_round_trip_ns)
					   .text,
				   label_of(graph, callee));
	if (wait->peer && wait->peer->port) {
		AUTO(free) char *peer = words_peer(wait);
		return text_format("waiting for answers from another machine, %s", peer);
	}
	if (callee != NO_INDEX && !graph_vertex(graph, callee)->in_kernel)
		return text_format("waiting for %s", label_of(graph, callee));
	if (wait->kind == WAIT_EXTERNAL)
		return text_copy("waiting for answers from another machine");
	VECTOR_EACH(limit, &finding->limits)
		if (limit->item.vertex == wait->group && limit->wait)
			return words_limit(graph, limit);
	return text_format("waiting (%s)", wait->cause.words);
}

static void mention_queue(const struct graph *graph, const struct crew *crew, char **text)
{
	if (crew->queued > 0)
		text_append(text, " On average %s requests wait their turn.",
			    show_rate(crew->queued).text);
	else if (crew->starved != NO_INDEX)
		text_append(text, " Meanwhile %s waits for it.", label_of(graph, crew->starved));
}

static char *trouble_with_workers(const struct graph *graph, const struct crew *crew,
				  const char *job)
{
	bool is_outside = crew->wait && crew->wait->kind == WAIT_EXTERNAL && !crew->is_tied;
	char *text = text_format(is_outside ? "Either %s has too few workers, or the machine that "
					      "it calls is the limit. "
					    : "%s has too few workers. ",
				 label_of(graph, crew->vertex));
	if (crew->workers == 1)
		text_append(&text, "Its one %s is always taken, and spends",
			    noun_for(graph, crew->vertex, 1));
	else
		text_append(&text, "Its %.0f %s are always taken, and spend", crew->workers,
			    noun_for(graph, crew->vertex, crew->workers));
	text_append(&text, " %.0f%% of the time %s%s.", 100 * crew->waiting_share, job,
		    !crew->is_tied && waker_group(crew->wait) != NO_INDEX &&
				    !graph_vertex(graph, waker_group(crew->wait))->in_kernel
			    ? ", which seems to have room for more"
			    : "");
	mention_queue(graph, crew, &text);
	return text;
}

struct lock_words {
	const char *name, *change;
};

/* change is NULL for a lock that the program takes itself. */
static struct lock_words words_for_lock(const struct fix *fix, const struct finding *finding)
{
	const frame_vector *frames = fix->where.frames;
	if (cause_is(fix->cause, "lock.file"))
		return (struct lock_words){ "a file lock", NULL };
	if (finding->crew.interpreter)
		return (struct lock_words){ strcmp(finding->crew.interpreter, "Ruby") == 0
						    ? "Ruby's interpreter lock (the GVL)"
						    : "Python's interpreter lock (the GIL)",
					    "Use several worker processes in place of threads" };
	if (!cause_is(fix->cause, "lock.kernel"))
		return (struct lock_words){ "a lock", NULL };
	if (PASSES_THROUGH(frames, "*mmap*", "*munmap*", "*mprotect*", "*madvise*", "*_brk*",
			   "*page_fault*"))
		return (struct lock_words){ "the kernel's lock on their address space (mmap_lock)",
					    "Map, unmap and protect memory less often, or use "
					    "processes in place of threads" };
	if (PASSES_THROUGH(frames, "*fdget_pos*"))
		return (struct lock_words){ "the kernel's lock on the position in one open file",
					    "Use pread and pwrite, or a descriptor for each" };
	if (PASSES_THROUGH(frames, "*pipe_write", "*pipe_read"))
		return (struct lock_words){
			"the kernel's lock on one pipe",
			"Give each a pipe of its own, or write more at a time"
		};
	if (PASSES_THROUGH(frames, "*_write_iter", "*_read_iter", "*truncate*", "*fallocate*"))
		return (struct lock_words){ "the kernel's lock on one file",
					    "Give each writer a file of its own" };
	if (PASSES_THROUGH(frames, "path_openat", "*unlink*", "*rename*", "filename_create",
			   "*mkdir*", "*rmdir*"))
		return (struct lock_words){ "the kernel's lock on one folder",
					    "Spread the files over several folders" };
	return (struct lock_words){
		"a lock in the kernel",
		"Make that call less often, or on objects that they do not share"
	};
}

/* "waiting for postgres", or "flusher, on the CPU" */
static char *name_holding(const struct graph *graph, const struct finding *finding)
{
	const struct crew *crew = &finding->crew;
	const struct limit *top = finding->holding.limit;
	uint32_t holder = finding->holding.holder;
	bool is_call = crew->wait && waker_group(crew->wait) != NO_INDEX &&
		       top->item.vertex != crew->vertex;
	if (holder == crew->vertex && is_call &&
	    crew->waiting_share >= graph->policy->leading_share)
		return name_job(graph, finding);
	AUTO(free) char *words = words_limit(graph, top);
	if (top->item.vertex == crew->vertex)
		return TAKE(words);
	const char *relation = holder != top->item.vertex                ? "held up by "
			       : crew->queue && crew->queue->is_presumed ? "presumably "
									 : "";
	return text_format("%s%s, %s", relation, label_of(graph, top->item.vertex), words);
}

static char *trouble_with_lock(const struct graph *graph, const struct finding *finding,
			       const struct fix *fix)
{
	const struct crew *crew = &finding->crew;
	const struct vertex *group = graph_vertex(graph, crew->vertex);
	struct lock_words lock = words_for_lock(fix, finding);
	AUTO(free)
	char *object = words_object(finding->queue.wait ? &finding->queue.where : &fix->where);
	char *text = group->threads.count == 1 && !crew->is_of_tasks
			     ? text_format("%s waits its turn at %s", group->title, lock.name)
			     : text_format("%s %s take turns at %s", group->title,
					   noun_for(graph, crew->vertex, 2), lock.name);
	if (object && !crew->interpreter && (finding->queue.wait || lock.change) &&
	    !text_starts_with(object, "0x"))
		text_append(&text, ", %s", object);
	if (cause_is(fix->cause, "lock.kernel") && fix->where.call)
		text_append(&text, ", in %s", fix->where.call);
	text_append(&text, ". On average %.1f", crew->queued);
	if (round(crew->size) >= 2)
		text_append(&text, " of %.0f", crew->size);
	text_append(&text, " %s for its holder",
		    2 * crew->spinning > crew->queued ? "spin or wait" : "wait");
	AUTO(free) char *holding = name_holding(graph, finding);
	text_append(&text, ", which is %s.", holding);
	return text;
}

static char *trouble_with_few_jobs(const struct graph *graph, const struct finding *finding)
{
	const struct limit *top = finding->limits.items;
	AUTO(free) char *words = words_limit(graph, top);
	if (finding->crew.pipelines)
		return text_format("%s has several calls in flight on a connection, and still "
				   "mostly waits: %s is %s (%.0f%% of the time).",
				   label_of(graph, finding->crew.vertex),
				   label_of(graph, top->item.vertex), words, 100 * top->share);
	return text_format("%s keeps only %.0f job%s or call%s going at a time, and mostly waits: "
			   "%s is %s (%.0f%% of the time).",
			   label_of(graph, finding->crew.vertex), finding->crew.workers,
			   plural((uint64_t)finding->crew.workers),
			   plural((uint64_t)finding->crew.workers),
			   label_of(graph, top->item.vertex), words, 100 * top->share);
}

static char *trouble_with_one_call(const struct graph *graph, const struct finding *finding)
{
	return text_format(
		"%s makes only one call at a time to %s, while on average %s other requests wait "
		"inside it. Either it holds a lock across that call, or it has one connection for "
		"all.",
		workers_program(graph, finding->crew.vertex),
		label_of(graph, finding->limits.items[0].item.vertex),
		show_rate(finding->crew.queued).text);
}

char *workers_trouble(const struct graph *graph, const struct finding *finding,
		      const struct fix *fix)
{
	const struct crew *crew = &finding->crew;
	if (crew->is_of_tasks)
		return tasks_trouble(graph, &finding->tasks);
	const char *group = label_of(graph, crew->vertex);
	AUTO(free) char *job = name_job(graph, finding);
	char *text = NULL;
	switch (crew->shortage) {
	case SHORTAGE_LOCK:
		return trouble_with_lock(graph, finding, fix);
	case SHORTAGE_POOL:
		return text_format("A pool of %.0f in %s is too small: one of connections or "
				   "permits, that its %s share. On average %.1f of %.0f queue for "
				   "it, while those that have their turn are %s.",
				   crew->workers, group, noun_for(graph, crew->vertex, 2),
				   crew->queued, crew->size, job);
	case SHORTAGE_CALLS:
		if (crew_takes_turns(crew))
			return trouble_with_one_call(graph, finding);
		return text_format("A pool of %.0f in %s is too small. It uses no more connections "
				   "than that at a time, while on average %s other requests wait "
				   "inside it. Meanwhile %s is %s.",
				   crew->workers, workers_program(graph, crew->vertex),
				   show_rate(crew->queued).text,
				   label_of(graph, finding->limits.items[0].item.vertex), job);
	case SHORTAGE_SERIAL:
		return trouble_with_few_jobs(graph, finding);
	case SHORTAGE_LOOP:
		text = text_format(
			"The event loop of %s blocks. It spends %.0f%% of the time %s, and serves "
			"nobody else in that time.",
			group, 100 * crew->waiting_share, job);
		mention_queue(graph, crew, &text);
		return text;
	default:
		return trouble_with_workers(graph, crew, job);
	}
}

static char *change_for_lock(const struct graph *graph, const struct finding *finding,
			     const struct fix *fix)
{
	const char *change = words_for_lock(fix, finding).change;
	if (change)
		return text_copy(change);
	if (finding->crew.shortage == SHORTAGE_CALLS)
		return text_copy("Do not hold a lock across that call; if there is none, allow "
				 "more connections");
	const struct frame *own = finding->queue.where.own_frame;
	AUTO(free)
	char *place = own && own->is_named ? words_trail(&finding->queue.where, 1) : NULL;
	bool waits = finding->holding.limit->wait ||
		     finding->crew.waiting_share >= graph->policy->dominant_share;
	bool may_be_pool =
		waits && finding->crew.queue && finding->crew.queue->cause.kind != WAIT_LOCK;
	return text_format("Do not hold the lock%s%s%s across that %s, or split it%s",
			   place ? ", taken at " : "", place ?: "", place ? "," : "",
			   waits ? "wait" : "work",
			   may_be_pool ? ". It may also be a pool of one, or a setting that makes "
					 "like requests wait for each other"
				       : "");
}

/* Where a runtime, and not the program, decides how many threads do the work. */
static const char *setting_for_threads(const struct fix *fix)
{
	const struct frame *named = places_innermost_in_language(fix->where.frames);
	if ((named && named->language == LANGUAGE_GO) ||
	    PASSES_THROUGH(fix->where.frames, "runtime.goexit*"))
		return "GOMAXPROCS";
	return PASSES_THROUGH(fix->where.frames, "node::ThreadPoolWork::*", "uv__fs_work",
			      "uv__queue_work", "uv__getaddrinfo_work")
		       ? "UV_THREADPOOL_SIZE"
		       : NULL;
}

static char *change_for_workers(const struct graph *graph, const struct crew *crew,
				const struct fix *fix)
{
	const char *setting = setting_for_threads(fix);
	char *text = text_format("Run %.0f %s %s in place of %.0f", fix->workers,
				 label_of(graph, fix->vertex), setting ? "threads" : "workers",
				 crew->workers);
	if (setting)
		text_append(&text, ": see %s", setting);
	else if (crew->is_tied)
		text_append(&text,
			    ", or free them sooner: a shorter keep-alive, or a proxy that buffers");
	else if (crew->workers == 1 && crew->waiting_share < graph->policy->dominant_share)
		text_append(&text, ", if its work can be shared out");
	return text;
}

char *workers_change(const struct graph *graph, const struct finding *finding,
		     const struct fix *fix)
{
	const struct crew *crew = &finding->crew;
	const char *group = label_of(graph, fix->vertex);
	if (!fix->limit)
		return fix->kind == FIX_NARROW_LOCK
			       ? text_format("Do without the locks of %s", group)
			       : text_format("Run %.0f %s workers", fix->workers, group);
	if (crew->is_of_tasks)
		return tasks_change(&finding->tasks, crew->workers, fix->workers);
	if (fix->kind == FIX_NARROW_LOCK)
		return change_for_lock(graph, finding, fix);
	if (fix->estimate.room.busy_disk)
		return text_format("Keep more requests to %s in flight, with %.0f %s workers in "
				   "place of %.0f, if it can serve several at once (an SSD can)",
				   fix->estimate.room.busy_disk->label, fix->workers, group,
				   crew->workers);
	switch (crew->shortage) {
	case SHORTAGE_POOL:
	case SHORTAGE_CALLS:
		return text_format("Raise that pool of %s from %.0f to %.0f",
				   crew->shortage == SHORTAGE_POOL
					   ? group
					   : workers_program(graph, crew->vertex),
				   crew->workers, fix->workers);
	case SHORTAGE_LOOP:
		return text_format("Make that call asynchronous, or give it to more threads or "
				   "processes: %.0f "
				   "at a time in place of %.0f",
				   fix->workers, crew->workers);
	case SHORTAGE_SERIAL:
		if (fix->deepens_pipeline)
			return text_format("Have %s keep %.3g times as many calls in flight, if "
					   "they are independent",
					   group, fix->workers / crew->workers);
		return text_format("Have %s keep %.0f jobs or calls going at a time in place of "
				   "%.0f, or batch them, if they are independent",
				   group, fix->workers, crew->workers);
	default:
		return change_for_workers(graph, crew, fix);
	}
}

static char *mention_number(const char *wall, double workers, double gain)
{
	return text_format("%s at about %.*f, for x%.*f", wall, workers < 3, workers, gain < 9.95,
			   gain);
}

char *workers_wall(const struct graph *graph, const struct fix *fix)
{
	const struct room *room = &fix->estimate.room;
	const char *name = label_of(graph, room->vertex);
	AUTO(free) char *text = NULL;
	switch (room->wall) {
	case WALL_NONE:
		return NULL;
	case WALL_CPUS:
		text = room->vertex == NO_INDEX
			       ? text_copy("the CPUs fill")
			       : text_format("the CPUs of %s fill",
					     graph_tier_of(graph, room->vertex)->name);
		break;
	case WALL_ONE_CPU:
		text = text_format("%s fills a CPU", name);
		break;
	case WALL_GROUP:
		text = text_format("all of %s is taken", name);
		break;
	case WALL_DEVICE:
		text = text_format("%s is full", name);
		break;
	case WALL_LOCK:
		text = text_format("a lock of %s is always held", name);
		break;
	case WALL_QUOTA:
		text = text_format("the CPU quota of %s is used up", name);
		break;
	case WALL_AFFINITY:
		text = text_format("the CPUs that %s is pinned to fill", name);
		break;
	case WALL_CALLERS:
		text = text_copy("no request is left waiting");
	}
	if (fix->kind == FIX_MORE_WORKERS && fix->deepens_pipeline)
		return text_format("%s at x%.*f", text, room->gain < 9.95, room->gain);
	if (fix->kind == FIX_MORE_WORKERS)
		return mention_number(text, room->gain * fix->workers_before, room->gain);
	bool is_own_size = room->wall == WALL_GROUP && room->vertex == fix->vertex &&
			   fix->kind == FIX_NARROW_LOCK;
	return room->gain <= fix->estimate.gain && !is_own_size ? text_format("then %s", text)
								: NULL;
}
