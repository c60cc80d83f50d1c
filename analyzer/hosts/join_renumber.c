/* Gives all of a host's things, but its threads' tracks, the times and numbers that all share. */
#include "analyzer/hosts/join_parts.h"

static void share_time(const struct part *part, int64_t *time_ns)
{
	*time_ns = clock_to_shared(part->clock, *time_ns);
}

static void share_interval(const struct part *part, struct interval *interval)
{
	share_time(part, &interval->start_ns);
	share_time(part, &interval->end_ns);
}

static void renumber_thread(const struct joining *joining, const struct part *part,
			    struct thread *thread)
{
	thread->host = part->host;
	thread->process = index_after(part->first.process, thread->process);
	thread->creator = index_after(part->first.thread, thread->creator);
	thread->cgroup_ordinal += thread->cgroup_ordinal ? part->first.cgroup : 0;
	if (thread->killed_ns != INT64_MAX)
		thread->killed_ns = part_time(joining, part, thread->killed_ns);
	if (thread->killer != NO_INDEX)
		thread->killer = part_actor(part, thread->killer);
	VECTOR_EACH(facts, &thread->wait_facts) {
		uint64_t ordinal = facts->spot_ordinal + (uint64_t)part->first.spot;
		facts->spot_ordinal = facts->spot_ordinal && ordinal <= MOST_SPOTS ? ordinal : 0;
	}
	VECTOR_EACH(scope, &thread->scopes) {
		share_time(part, &scope->start_ns);
		share_time(part, &scope->end_ns);
	}
	if (thread->traffic)
		share_interval(part, &thread->traffic->active);
}

static void renumber_cpu(const struct joining *joining, const struct part *part,
			 struct track *track)
{
	struct track fresh = { 0 };
	for (struct cursor cursor = { 0 }; track_next(track, &cursor);) {
		struct segment segment = cursor.segment;
		segment.start_ns = part_time(joining, part, segment.start_ns);
		segment.end_ns = part_time(joining, part, segment.end_ns);
		segment.other += segment.state == STATE_RUNNING ? part->first.thread : 0;
		track_append(&fresh, &segment);
	}
	track_release(track);
	*track = fresh;
}

/* A call to another host is known here by its socket, and there by its connection. */
static uint32_t callee_behind(const struct joining *joining, const struct part *part,
			      uint32_t connection)
{
	struct message peer;
	if (connection == NO_INDEX ||
	    !messages_peer_of(joining->messages, part->host,
			      part->timeline->socket_of_connection.items[connection], &peer))
		return index_after(part->first.connection, connection);
	const struct part *far = &joining->parts[peer.host];
	return index_after(far->first.connection, map_get(&far->connection_by_socket, peer.socket));
}

static void renumber_endpoint(const struct joining *joining, const struct part *part,
			      struct endpoint *endpoint)
{
	endpoint->reader += part->first.thread;
	if (endpoint->unread)
		share_time(part, &endpoint->unread_from_ns);
	VECTOR_EACH(request, &endpoint->requests) {
		request->arrived_ns = part_time(joining, part, request->arrived_ns);
		request->read_ns = part_time(joining, part, request->read_ns);
		request->answered_ns = part_time(joining, part, request->answered_ns);
		request->reader += part->first.thread;
		request->sender += part->first.thread;
		if (!request->is_on_socket)
			continue;
		request->connection += part->first.connection;
		request->callee = callee_behind(joining, part, request->callee);
	}
}

static void renumber_devices(const struct joining *joining, const struct part *part)
{
	const char *host = joining->whole->tiers.items[part->tier].name;
	VECTOR_EACH(source, &part->timeline->sources) {
		AUTO(free) char *label = text_format("%s:%s", host, source->name);
		source->label = names_keep(&part->timeline->names, span_of(label));
		source->host = part->host;
		VECTOR_EACH(busy, &source->busy)
			share_interval(part, busy);
	}
	VECTOR_EACH(work, &part->timeline->work) {
		work->source = part_source(part, work->source);
		work->thread += part->first.thread;
		VECTOR_EACH(batch, &work->batches)
			share_time(part, &batch->start_ns);
	}
}

void join_renumber(const struct joining *joining, struct part *part)
{
	struct timeline *own = part->timeline;
	VECTOR_EACH(thread, &own->threads)
		renumber_thread(joining, part, thread);
	VECTOR_EACH(process, &own->processes) {
		process->leader += part->first.thread;
		process->parent = index_after(part->first.process, process->parent);
	}
	VECTOR_EACH(track, &own->cpus)
		renumber_cpu(joining, part, track);
	VECTOR_EACH(endpoint, &own->endpoints)
		renumber_endpoint(joining, part, endpoint);
	renumber_devices(joining, part);
	VECTOR_EACH(spot, &own->spots)
		spot->thread += part->first.thread;
	VECTOR_EACH(peer, &own->peers)
		peer->spot += part->first.spot;
	VECTOR_EACH(cgroup, &own->cgroups) {
		cgroup->parent = index_after(part->first.cgroup, cgroup->parent);
		VECTOR_EACH(refill, &cgroup->refills)
			share_time(part, refill);
	}
	VECTOR_EACH(point, &own->progress) {
		share_time(part, &point->time_ns);
		point->thread += part->first.thread;
	}
	VECTOR_EACH(seen, &own->observed)
		share_interval(part, seen);
}
