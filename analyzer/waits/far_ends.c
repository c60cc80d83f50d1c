/* Gives each wait for another machine its connection, and the process over there as its holder. */
#include "analyzer/hosts/counterparts.h"
#include "analyzer/waits/sample_index.h"

/* NULL unless a sample of that time found the thread waiting for the other end of a socket. */
static struct wait_sample *find_waiter(struct sample_index *index, const struct lives *lives,
				       uint32_t host, const struct recorded_connection *own)
{
	const struct timeline *timeline = index->timeline;
	int64_t time_ns = host_time_of_stamp(&timeline->hosts.items[host], own->time_ns);
	uint32_t thread = own->tid ? lives_find(lives, host, own->tid, time_ns) : NO_INDEX;
	struct cursor cursor = { 0 };
	if (thread == NO_INDEX ||
	    !track_seek(&timeline->threads.items[thread].track, &cursor, time_ns))
		return NULL;
	const struct wait_sample *seen = sample_index_find(index, thread, &cursor.segment);
	return seen && !seen->far && !seen->blocker.id &&
			       (seen->blocker.kind == BLOCKER_READER ||
				seen->blocker.kind == BLOCKER_ANSWER)
		       ? &index->waiters.items[seen - index->waiters.items]
		       : NULL;
}

static void follow(const struct timeline *timeline, const struct lives *lives,
		   struct counterpart other, struct wait_sample *seen, struct far_end *far)
{
	far->is_translated = other.is_translated;
	far->is_unaccepted = other.end->flags & CONNECTION_IS_UNACCEPTED;
	if (seen->blocker.kind == BLOCKER_ANSWER && other.end->flags & CONNECTION_HAS_UNREAD)
		seen->blocker.kind = BLOCKER_UNREAD;
	far->is_drained = seen->blocker.kind == BLOCKER_READER && !other.end->tid &&
			  !(other.end->flags & CONNECTION_HAS_UNREAD);
	int64_t time_ns =
		host_time_of_stamp(&timeline->hosts.items[other.host], other.end->time_ns);
	if (other.end->pid && !far->is_drained)
		seen->holder = lives_find(lives, other.host, other.end->pid,
					  GREATER(time_ns, timeline->from_ns) + MILLISECOND);
}

static struct peer peer_of(const struct recorded_connection *own, const struct wait_sample *seen)
{
	return (struct peer){ seen->spot, own->remote,
			      own->flags & CONNECTION_IS_SERVERS ? 0 : own->remote_port,
			      segment_ns(&seen->wait) };
}

void far_ends_fill(struct sample_index *index, const struct lives *lives)
{
	const struct timeline *timeline = index->timeline;
	SCOPED(counterparts_release) struct counterparts all = { 0 };
	size_t waits = 0;
	for (uint32_t host = 0; host < timeline->hosts.count; host++) {
		const struct samples_file *file = samples_of_host(index->samples, host)->file;
		const struct host *own = &timeline->hosts.items[host];
		if (!file)
			continue;
		VECTOR_EACH(end, &file->connections)
			waits += end->tid != 0;
		if (timeline_is_joined(timeline))
			counterparts_add(&all, host, file,
					 own->facts->origin_ns +
						 clock_to_own(&own->clock, timeline->to_ns));
	}
	/* The waiters point into it. */
	VECTOR_RESERVE(&index->far_ends, waits);
	for (uint32_t host = 0; host < timeline->hosts.count; host++) {
		const struct samples_file *file = samples_of_host(index->samples, host)->file;
		for (size_t i = 0; file && i < file->connections.count; i++) {
			const struct recorded_connection *own = &file->connections.items[i];
			struct wait_sample *seen = find_waiter(index, lives, host, own);
			if (!seen)
				continue;
			struct counterpart other = counterparts_find(&all, host, own);
			VECTOR_PUSH(&index->far_ends, (struct far_end){ own, peer_of(own, seen),
									.host = other.host });
			seen->far = VECTOR_LAST(&index->far_ends);
			if (other.end)
				follow(timeline, lives, other, seen, VECTOR_LAST(&index->far_ends));
		}
	}
}
