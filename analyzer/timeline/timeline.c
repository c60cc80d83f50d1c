#include "analyzer/timeline/timeline.h"

static void add_up(struct timeline *timeline, struct thread *thread)
{
	for (struct cursor cursor = { 0 }; track_next(&thread->track, &cursor);) {
		const struct segment *segment = &cursor.segment;
		thread->state_ns[segment->state] += segment_ns(segment);
		if (segment->state != STATE_BLOCKED)
			continue;
		enum kind kind = timeline_kind_of(timeline, segment->other);
		thread->waits[kind]++;
		thread->wait_ns[kind] += segment_ns(segment);
		if (kind == KIND_THREADS)
			timeline->threads.items[actor_index(segment->other)].wakes++;
		uint32_t ordinal = thread_wait_facts(thread, &cursor).spot_ordinal;
		if (!ordinal)
			continue;
		timeline->spots.items[ordinal - 1].count++;
		timeline->spots.items[ordinal - 1].wait_ns += segment_ns(segment);
	}
}

void timeline_add_up(struct timeline *timeline)
{
	VECTOR_EACH(spot, &timeline->spots)
		spot->count = spot->wait_ns = 0;
	VECTOR_EACH(thread, &timeline->threads) {
		memset(thread->state_ns, 0, sizeof(thread->state_ns));
		memset(thread->waits, 0, sizeof(thread->waits));
		memset(thread->wait_ns, 0, sizeof(thread->wait_ns));
		thread->wakes = 0;
	}
	VECTOR_EACH(thread, &timeline->threads)
		add_up(timeline, thread);
}

void timeline_add_to_tier(struct timeline *timeline, uint32_t number)
{
	const struct host *host = &timeline->hosts.items[number];
	struct tier *tier = &timeline->tiers.items[host->tier];
	VECTOR_PUSH(&tier->hosts, number);
	tier->cpus += host->facts->cpus;
	tier->busy_cpus += RATIO(host->cpu_busy_ns, host->observed_ns);
}

static void thread_release(struct thread *thread)
{
	track_release(&thread->track);
	free(thread->scopes.items);
	free(thread->wait_facts.items);
	free(thread->traffic);
	if (thread->flights) {
		free(thread->flights->received.items);
		free(thread->flights->sent.items);
	}
	free(thread->flights);
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	VECTOR_EACH(thread, &timeline->threads)
		thread_release(thread);
	VECTOR_EACH(host, &timeline->hosts)
		names_release(&host->names);
	free(timeline->hosts.items);
	VECTOR_EACH(tier, &timeline->tiers)
		free(tier->hosts.items);
	free(timeline->tiers.items);
	free(timeline->wires.items);
	map_release(&timeline->wire_by_hosts);
	free(timeline->peers.items);
	free(timeline->receipts.items);
	free(timeline->overflows.items);
	map_release(&timeline->overflow_by_socket);
	free(timeline->socket_of_connection.items);
	VECTOR_EACH(cgroup, &timeline->cgroups)
		free(cgroup->refills.items);
	free(timeline->cgroups.items);
	free(timeline->tcp_stalls.items);
	VECTOR_EACH(endpoint, &timeline->endpoints)
		free(endpoint->requests.items);
	free(timeline->endpoints.items);
	free(timeline->calls.items);
	free(timeline->pickups.items);
	free(timeline->progress.items);
	free(timeline->observed.items);
	VECTOR_EACH(track, &timeline->cpus)
		track_release(track);
	free(timeline->threads.items);
	free(timeline->processes.items);
	VECTOR_EACH(source, &timeline->sources)
		free(source->busy.items);
	free(timeline->sources.items);
	VECTOR_EACH(work, &timeline->work)
		free(work->batches.items);
	free(timeline->work.items);
	free(timeline->spots.items);
	map_release(&timeline->path_by_file);
	free(timeline->cpus.items);
	names_release(&timeline->names);
	free(timeline);
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct interval *)left)->start_ns,
		       ((const struct interval *)right)->start_ns);
}

void intervals_unite(interval_vector *intervals)
{
	VECTOR_SORT(intervals, by_start);
	size_t kept = 0;
	VECTOR_EACH(next, intervals) {
		struct interval *last = kept ? &intervals->items[kept - 1] : NULL;
		if (last && next->start_ns <= last->end_ns)
			last->end_ns = GREATER(last->end_ns, next->end_ns);
		else
			intervals->items[kept++] = *next;
	}
	intervals->count = kept;
}

int64_t timeline_observed_within(const struct timeline *timeline, int64_t from_ns, int64_t to_ns)
{
	int64_t sum_ns = 0;
	VECTOR_EACH(seen, &timeline->observed)
		sum_ns +=
			GREATER(LESSER(seen->end_ns, to_ns) - GREATER(seen->start_ns, from_ns), 0);
	return sum_ns;
}

const char *thread_scope_at(const struct thread *thread, int64_t time_ns)
{
	const struct named_scope *scopes = thread->scopes.items;
	size_t at = FIRST_WHERE(i, 0, thread->scopes.count, scopes[i].end_ns > time_ns);
	return at < thread->scopes.count && scopes[at].start_ns <= time_ns ? scopes[at].name : NULL;
}
