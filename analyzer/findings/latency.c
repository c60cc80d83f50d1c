#include "analyzer/findings/latency.h"

#include "analyzer/symbols/samples.h"
#include "common/units.h"

/* Who had the CPU is looked up at a few instants: a crowded CPU changes hands without end. */
#define RIVAL_STEP_NS (100 * MICROSECOND)
enum {
	MOST_RIVAL_STEPS = 16
};

/* A row in the making. */
struct draft {
	struct latency_row row;
	uint32_t process; /* NO_INDEX for the whole scope. */
	int64_t sampled_ns, inferred_ns;
};

/* How long one draft waited for one waker. */
struct credit {
	uint32_t draft, label;
	int64_t time_ns;
};

struct counting {
	const struct graph *graph;
	struct latency *latency;
	VECTOR(struct draft) drafts;
	VECTOR(struct credit) credits;
	struct map draft_by_key, credit_by_key, process_by_key, name_by_address;
	struct cursor *cpu_cursors;
	int64_t blocked_ns, sampled_ns, inferred_ns;
	int64_t held_up_ns, held_up_unplaced_ns; /* Blocked and not idling. */
};

/* Each wait counts once for the scope and once for its process. */
struct rows {
	uint32_t drafts[2];
};

static void counting_release(struct counting *counting)
{
	free(counting->drafts.items);
	free(counting->credits.items);
	free(counting->cpu_cursors);
	map_release(&counting->draft_by_key);
	map_release(&counting->credit_by_key);
	map_release(&counting->process_by_key);
	map_release(&counting->name_by_address);
}

/* The text must stay where it is while we count. */
static uint32_t number_of(struct counting *counting, const char *text)
{
	uint32_t number = map_get(&counting->name_by_address, (uintptr_t)text);
	if (number == NO_INDEX) {
		number = names_number(&counting->latency->names, span_of(text));
		map_set(&counting->name_by_address, (uintptr_t)text, number);
	}
	return number;
}

static void count_in(struct latency_row *row, const struct latency_row *more)
{
	if (!row->count || more->max_ns > row->max_ns) {
		row->max_ns = more->max_ns;
		row->max_is_open = more->max_is_open;
	}
	row->count += more->count;
	row->open_count += more->open_count;
	row->total_ns += more->total_ns;
}

static struct rows enter(struct counting *counting, uint32_t process, struct cause cause,
			 const struct segment *wait)
{
	/* The flags do not tell of a wait that the window cut short. */
	const struct timeline *timeline = counting->graph->timeline;
	bool open = wait->flags & SEGMENT_OPEN || wait->start_ns <= timeline->from_ns ||
		    wait->end_ns >= timeline->to_ns;
	struct latency_row one = { .count = 1,
				   .open_count = open,
				   .max_ns = segment_ns(wait),
				   .total_ns = segment_ns(wait),
				   .max_is_open = open };
	uint32_t name = number_of(counting, cause.words);
	struct draft fresh = { .row.cause = counting->latency->names.texts.items[name],
			       .row.is_idle = cause.is_idle };
	struct rows rows;
	ARRAY_EACH(index, rows.drafts) {
		fresh.process = index == rows.drafts ? NO_INDEX : process;
		struct draft *draft =
			MAP_ITEM(&counting->draft_by_key, &counting->drafts,
				 map_pair(fresh.process, name << 1 | cause.is_idle), fresh);
		count_in(&draft->row, &one);
		*index = draft - counting->drafts.items;
	}
	return rows;
}

static void credit(struct counting *counting, const struct rows *rows, const char *waker,
		   int64_t time_ns)
{
	uint32_t label = number_of(counting, waker);
	ARRAY_EACH(draft, rows->drafts)
		MAP_ITEM(&counting->credit_by_key, &counting->credits, map_pair(*draft, label),
			 (struct credit){ *draft, label, 0 })
			->time_ns += time_ns;
}

static void add_blocked(struct counting *counting, const struct activity *activity,
			uint32_t process, const struct segment *wait)
{
	const struct graph *graph = counting->graph;
	struct placement place = activity->place;
	struct cause cause = activity->cause;
	struct rows rows = enter(counting, process, cause, wait);
	int64_t time_ns = segment_ns(wait), placed_ns = place.stack == NO_INDEX ? 0 : time_ns;
	int64_t sampled_ns = place.is_sampled ? placed_ns : 0;
	credit(counting, &rows, graph_vertex(graph, graph_vertex_of(graph, wait->other))->label,
	       time_ns);
	ARRAY_EACH(draft, rows.drafts) {
		counting->drafts.items[*draft].sampled_ns += sampled_ns;
		counting->drafts.items[*draft].inferred_ns += placed_ns - sampled_ns;
	}
	counting->blocked_ns += time_ns;
	counting->sampled_ns += sampled_ns;
	counting->inferred_ns += placed_ns - sampled_ns;
	if (!cause.is_idle) {
		counting->held_up_ns += time_ns;
		counting->held_up_unplaced_ns += time_ns - placed_ns;
	}
}

static const char *rival_at(const struct counting *counting, uint32_t cpu, int64_t time_ns)
{
	const struct graph *graph = counting->graph;
	struct cursor *cursor = &counting->cpu_cursors[cpu];
	if (!track_seek(&graph->timeline->cpus.items[cpu], cursor, time_ns) ||
	    cursor->segment.state == STATE_UNKNOWN)
		return graph->timeline->sources.items[actor_index(ACTOR_UNKNOWN)].name;
	uint32_t rival = cursor->segment.state == STATE_RUNNING
				 ? graph->vertex_of_thread[cursor->segment.other]
				 : NO_INDEX;
	return rival == NO_INDEX ? LABEL_OF_IDLE_CPU : graph_vertex(graph, rival)->label;
}

static void add_runnable(struct counting *counting, uint32_t process, const struct segment *wait)
{
	struct rows rows = enter(counting, process, CAUSE_RUN_QUEUE, wait);
	int64_t steps = LESSER(1 + segment_ns(wait) / RIVAL_STEP_NS, MOST_RIVAL_STEPS);
	for (int64_t at_ns = wait->start_ns; steps; steps--) {
		int64_t step_ns = (wait->end_ns - at_ns) / steps;
		const char *rival = rival_at(counting, wait->other, at_ns + (step_ns + 1) / 2);
		credit(counting, &rows, rival, step_ns);
		at_ns += step_ns;
	}
}

static uint32_t process_of(struct counting *counting, uint32_t index)
{
	struct latency *latency = counting->latency;
	const struct timeline *timeline = counting->graph->timeline;
	const struct thread *thread = &timeline->threads.items[index];
	bool is_known = thread->process != NO_INDEX;
	struct latency_process fresh = {
		.pid = is_known ? timeline_pid_of(timeline, thread) : thread->tid,
		.name = names_keep(&latency->names,
				   span_of(timeline_program_of(timeline, thread) ?: thread->name)),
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
		bool is_blocked = wait->state == STATE_BLOCKED;
		if (!is_blocked && (wait->state != STATE_RUNNABLE || !segment_ns(wait)))
			continue;
		if (process == NO_INDEX)
			process = process_of(counting, index);
		if (is_blocked)
			add_blocked(counting,
				    waits_activity(counting->graph->waits, index, &cursor), process,
				    wait);
		else
			add_runnable(counting, process, wait);
	}
}

static int longest_first(const void *left, const void *right)
{
	const struct credit *a = left, *b = right;
	return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(a->label, b->label);
}

static void name_wakers(struct counting *counting)
{
	VECTOR_SORT(&counting->credits, longest_first);
	VECTOR_EACH(earned, &counting->credits) {
		struct latency_row *row = &counting->drafts.items[earned->draft].row;
		ARRAY_EACH(waker, row->wakers) {
			if (waker->label)
				continue;
			waker->label = counting->latency->names.texts.items[earned->label];
			waker->share = RATIO(earned->time_ns, row->total_ns);
			break;
		}
	}
}

static void make_rows(struct counting *counting)
{
	struct latency *latency = counting->latency;
	VECTOR_EACH(draft, &counting->drafts) {
		struct latency_row *row = &draft->row;
		row->avg_ns = row->total_ns / (int64_t)row->count;
		row->sampled_share = RATIO(draft->sampled_ns, row->total_ns);
		row->inferred_share = RATIO(draft->inferred_ns, row->total_ns);
		if (draft->process == NO_INDEX) {
			VECTOR_PUSH(&latency->rows, *row);
			continue;
		}
		struct latency_process *process = &latency->processes.items[draft->process];
		VECTOR_PUSH(&process->rows, *row);
		if (row->is_idle)
			continue;
		count_in(&process->overall, row);
		process->overall.avg_ns =
			process->overall.total_ns / (int64_t)process->overall.count;
	}
}

static void judge_coverage(const struct counting *counting)
{
	struct latency *latency = counting->latency;
	latency->has_stacks = counting->graph->waits->index->samples->all.count > 0;
	latency->sampled_share = RATIO(counting->sampled_ns, counting->blocked_ns);
	latency->inferred_share = RATIO(counting->inferred_ns, counting->blocked_ns);
	latency->unplaced_share = RATIO(counting->held_up_unplaced_ns, counting->held_up_ns);
}

struct latency *latency_make(const struct graph *graph, const bool *in_scope)
{
	const struct timeline *timeline = graph->timeline;
	struct latency *latency = NEW(struct latency);
	latency->observed_ns = timeline->observed_ns;
	latency->is_refused = timeline->trust.level == TRUST_UNUSABLE;
	if (latency->is_refused)
		return latency;
	SCOPED(counting_release)
	struct counting counting = { .graph = graph, .latency = latency };
	counting.cpu_cursors = NEW_ARRAY(struct cursor, timeline->cpus.count);
	for (uint32_t i = 0; i < timeline->threads.count; i++) {
		uint32_t vertex = graph->vertex_of_thread[i];
		if (vertex != NO_INDEX && in_scope[vertex] &&
		    !timeline->threads.items[i].is_recorder)
			add_thread(&counting, i);
	}
	name_wakers(&counting);
	make_rows(&counting);
	judge_coverage(&counting);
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
