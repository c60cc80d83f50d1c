#include "analyzer/findings/latency.h"

/* Who had the CPU is looked up at a few instants: a crowded CPU changes hands without end. */
#define RIVAL_STEP_NS (100 * MICROSECOND)
enum {
	MOST_RIVAL_STEPS = 16
};

/* A row in the making. */
struct draft {
	struct latency_row row;
	uint32_t process;    /* NO_INDEX for the whole scope. */
	struct tally wakers; /* Nanoseconds by vertex; NO_INDEX is an idle CPU. */
};

struct counting {
	const struct graph *graph;
	struct latency *latency;
	VECTOR(struct draft) drafts;
	struct map draft_by_key, process_by_key, name_by_address;
	struct cursor *cpu_cursors;
	double blocked_ns, held_up_ns; /* The latter is without idling. */
};

static void count_in(struct latency_row *row, const struct latency_row *more)
{
	if (!row->count || more->max_ns > row->max_ns) {
		row->max_ns = more->max_ns;
		row->max_is_open = more->max_is_open;
	}
	row->count += more->count;
	row->open_count += more->open_count;
	row->total_ns += more->total_ns;
	row->sampled_share += more->sampled_share;
	row->inferred_share += more->inferred_share;
}

static struct draft *draft_of(struct counting *counting, uint32_t process, struct cause cause)
{
	struct names *names = &counting->latency->names;
	uint32_t name = map_get(&counting->name_by_address, (uintptr_t)cause.words);
	if (name == NO_INDEX)
		map_set(&counting->name_by_address, (uintptr_t)cause.words,
			name = names_number(names, span_of(cause.words)));
	return MAP_ITEM(&counting->draft_by_key, &counting->drafts,
			map_pair(process, name << 1 | cause.is_idle),
			(struct draft){ { names->texts.items[name], .is_idle = cause.is_idle },
					.process = process });
}

static void add_rivals(const struct counting *counting, const struct segment *runnable,
		       struct tally *rivals)
{
	const struct graph *graph = counting->graph;
	struct cursor *cursor = &counting->cpu_cursors[runnable->other];
	int64_t steps = LESSER(1 + segment_ns(runnable) / RIVAL_STEP_NS, MOST_RIVAL_STEPS);
	for (int64_t at_ns = runnable->start_ns, step_ns; steps; steps--, at_ns += step_ns) {
		step_ns = (runnable->end_ns - at_ns) / steps;
		if (track_seek(&graph->timeline->cpus.items[runnable->other], cursor,
			       at_ns + (step_ns + 1) / 2) &&
		    cursor->segment.state != STATE_UNKNOWN)
			tally_add(rivals,
				  cursor->segment.state == STATE_RUNNING
					  ? graph->vertex_of_thread[cursor->segment.other]
					  : NO_INDEX,
				  step_ns);
	}
}

/* Until the end, the shares hold nanoseconds. */
static void add_wait(struct counting *counting, uint32_t process, const struct activity *activity,
		     const struct segment *wait)
{
	const struct timeline *timeline = counting->graph->timeline;
	bool is_blocked = wait->state == STATE_BLOCKED;
	/* The flags do not tell of a wait that the window cut short. */
	bool is_open = wait->flags & SEGMENT_OPEN || wait->start_ns <= timeline->from_ns ||
		       wait->end_ns >= timeline->to_ns;
	double time_ns = (double)segment_ns(wait),
	       placed_ns = activity->place.stack == NO_INDEX ? 0 : time_ns;
	struct latency_row one = { .count = 1,
				   .open_count = is_open,
				   .max_ns = segment_ns(wait),
				   .total_ns = segment_ns(wait),
				   .max_is_open = is_open };
	*(activity->place.is_sampled ? &one.sampled_share : &one.inferred_share) = placed_ns;
	struct draft *draft =
		draft_of(counting, process, is_blocked ? activity->cause : CAUSE_RUN_QUEUE);
	count_in(&draft->row, &one);
	if (!is_blocked) {
		add_rivals(counting, wait, &draft->wakers);
		return;
	}
	tally_add(&draft->wakers, graph_vertex_of_waker(counting->graph, activity->waker),
		  segment_ns(wait));
	counting->blocked_ns += time_ns;
	counting->held_up_ns += activity->cause.is_idle ? 0 : time_ns;
	counting->latency->unplaced_share += activity->cause.is_idle ? 0 : time_ns - placed_ns;
	counting->latency->sampled_share += one.sampled_share;
	counting->latency->inferred_share += one.inferred_share;
}

static uint32_t process_of(struct counting *counting, uint32_t index)
{
	struct latency *latency = counting->latency;
	const struct timeline *timeline = counting->graph->timeline;
	const struct thread *thread = &timeline->threads.items[index];
	bool is_known = thread->process != NO_INDEX;
	const char *host = timeline_host_of(timeline, thread)->name;
	const char *name = timeline_program_of(timeline, thread) ?: thread->name;
	AUTO(free) char *label = timeline_name_on(timeline, thread->host, name);
	struct latency_process fresh = {
		.label = names_keep(&latency->names, span_of(label)),
		.host = host ? names_keep(&latency->names, span_of(host)) : NULL,
		.pid = is_known ? timeline_pid_of(timeline, thread) : thread->tid,
		.name = names_keep(&latency->names, span_of(name)),
	};
	return MAP_ITEM(&counting->process_by_key, &latency->processes,
			map_pair(is_known, is_known ? thread->process : index), fresh) -
	       latency->processes.items;
}

static void add_thread(struct counting *counting, uint32_t index)
{
	const struct thread *thread = &counting->graph->timeline->threads.items[index];
	uint32_t process = NO_INDEX;
	for (struct cursor cursor = { 0 }; track_next(&thread->track, &cursor);) {
		const struct segment *wait = &cursor.segment;
		if (wait->state != STATE_BLOCKED &&
		    (wait->state != STATE_RUNNABLE || !segment_ns(wait)))
			continue;
		process = process == NO_INDEX ? process_of(counting, index) : process;
		add_wait(counting, process, waits_activity(counting->graph->waits, index, &cursor),
			 wait);
	}
}

/* A process's row also goes into that of the whole scope, which therefore comes later. */
static void make_row(struct counting *counting, size_t index)
{
	struct latency *latency = counting->latency;
	struct draft draft = counting->drafts.items[index];
	struct latency_row *row = &draft.row;
	struct latency_process *process =
		draft.process == NO_INDEX ? NULL : &latency->processes.items[draft.process];
	if (process) {
		struct draft *whole =
			draft_of(counting, NO_INDEX,
				 (struct cause){ .words = row->cause, .is_idle = row->is_idle });
		count_in(&whole->row, row);
		VECTOR_EACH(waker, &draft.wakers.entries)
			tally_add(&whole->wakers, waker->key, waker->sum);
	}
	tally_sort(&draft.wakers);
	for (size_t i = 0; i < LESSER(draft.wakers.entries.count, LATENCY_MOST_WAKERS); i++) {
		const struct tally_entry *waker = &draft.wakers.entries.items[i];
		row->wakers[i] = (struct latency_waker){
			names_keep(&latency->names,
				   span_of(waker->key == NO_INDEX
						   ? LABEL_OF_IDLE_CPU
						   : graph_vertex(counting->graph, waker->key)
							     ->label)),
			RATIO(waker->sum, row->total_ns)
		};
	}
	tally_release(&draft.wakers);
	row->avg_ns = row->total_ns / (int64_t)row->count;
	row->sampled_share = RATIO(row->sampled_share, row->total_ns);
	row->inferred_share = RATIO(row->inferred_share, row->total_ns);
	latency_row_vector *rows = process ? &process->rows : &latency->rows;
	VECTOR_PUSH(rows, *row);
	if (process && !row->is_idle) {
		count_in(&process->overall, row);
		process->overall.sampled_share = process->overall.inferred_share = 0;
		process->overall.avg_ns =
			process->overall.total_ns / (int64_t)process->overall.count;
	}
}

struct latency *latency_make(const struct graph *graph, const bool *in_scope)
{
	const struct timeline *timeline = graph->timeline;
	struct latency *latency = NEW(struct latency);
	latency->observed_ns = timeline->observed_ns;
	latency->is_refused = timeline->trust.level == TRUST_UNUSABLE;
	if (latency->is_refused)
		return latency;
	struct counting counting = { graph, latency,
				     .cpu_cursors =
					     NEW_ARRAY(struct cursor, timeline->cpus.count) };
	for (uint32_t i = 0; i < timeline->threads.count; i++)
		if (graph->vertex_of_thread[i] != NO_INDEX &&
		    in_scope[graph->vertex_of_thread[i]] && !timeline->threads.items[i].is_recorder)
			add_thread(&counting, i);
	for (size_t i = 0; i < counting.drafts.count; i++)
		make_row(&counting, i);
	latency->has_stacks = graph->waits->index->samples->all.count > 0;
	latency->sampled_share = RATIO(latency->sampled_share, counting.blocked_ns);
	latency->inferred_share = RATIO(latency->inferred_share, counting.blocked_ns);
	latency->unplaced_share = RATIO(latency->unplaced_share, counting.held_up_ns);
	free(counting.drafts.items);
	free(counting.cpu_cursors);
	map_release(&counting.draft_by_key);
	map_release(&counting.process_by_key);
	map_release(&counting.name_by_address);
	latency_sort(latency, LATENCY_BY_TOTAL);
	return latency;
}

void latency_free(struct latency *latency)
{
	if (!latency)
		return;
	VECTOR_EACH(process, &latency->processes)
		free(process->rows.items);
	free(latency->processes.items);
	free(latency->rows.items);
	names_release(&latency->names);
	free(latency);
}
