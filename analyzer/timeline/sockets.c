#include "analyzer/timeline/sockets.h"

#include "analyzer/timeline/connections.h"
#include "analyzer/timeline/peers.h"
#include "analyzer/timeline/pickups.h"
#include "common/units.h"

/* A waking follows the arrival that causes it well within this. */
#define WAKES_WITHIN_NS MILLISECOND
/* An attempt that was dropped is made again after 1 s, and again 2 s and 4 s later. */
#define RETRIES_WITHIN_NS (8 * SECOND)
/* Of each process. Enough to show the size of any pool. */
#define MOST_CALLS_KEPT 16384
/* More than logging in and asking once takes. */
#define CALLS_OF_KEPT_CONNECTION 8

enum side {
	SIDE_UNKNOWN, /* As both ends of a socketpair. */
	SIDE_SERVER,
	SIDE_CLIENT,
};

/* Each time is 0 unless that is under way. */
struct socket {
	uint32_t id; /* As the events name it. */
	enum side side;
	int32_t port, remote_port;
	const char *address, *remote_address; /* Or NULL. */
	uint32_t server; /* For a client: its peer, if that is on this machine; or NO_INDEX. */
	uint32_t reader, sender, caller; /* The latest threads to do so, or NO_INDEX. */
	int64_t arrived_ns, serving_ns, calling_ns;
	int64_t sent_sequence; /* TCP's, at the latest read. */
	int64_t resent_ns;     /* When a timer last sent a packet again. */
	enum trigger resent_for;
	uint64_t calls;
	int64_t drops;  /* Of a listener; -1 if unknown. */
	bool has_heard; /* From its peer, so that has accepted it. */
};

/* All that listen on one port. */
struct listener {
	int64_t backlog;
	int64_t overflowed_ns; /* The latest time, or 0. */
};

/* A call that was answered, as it began or ended. */
struct call_end {
	int64_t time_ns;
	uint32_t process;
	int32_t change; /* In the number of open calls. */
};

/* What a CPU is in the middle of. */
struct delivery {
	uint32_t socket;
	int64_t arrived_ns;
	enum trigger timer; /* The latest of TCP's that ran here. */
	uint32_t resent;    /* The socket on which that sent a packet again, or NO_INDEX. */
	bool in_timer;
};

struct sockets {
	struct builder *builder;
	struct connections *connections;
	struct pickups *pickups;
	struct map by_id, by_ports, listener_by_port, stalls;
	VECTOR(struct socket) all;
	VECTOR(struct listener) listeners;
	VECTOR(struct delivery) cpus;
	VECTOR(struct call_end) call_ends;
	struct map last_read, calls_kept; /* A socket by thread; a count by process. */
	int64_t sighted_ns;
};

struct sockets *sockets_new(struct builder *builder)
{
	struct sockets *sockets = NEW(struct sockets);
	sockets->builder = builder;
	sockets->connections = connections_new(builder);
	sockets->pickups = pickups_new(builder);
	return sockets;
}

void sockets_free(struct sockets *sockets)
{
	if (!sockets)
		return;
	struct map *maps[] = { &sockets->by_id,  &sockets->by_ports,  &sockets->listener_by_port,
			       &sockets->stalls, &sockets->last_read, &sockets->calls_kept };
	ARRAY_EACH(map, maps)
		map_release(*map);
	connections_free(sockets->connections);
	pickups_free(sockets->pickups);
	free(sockets->all.items);
	free(sockets->listeners.items);
	free(sockets->cpus.items);
	free(sockets->call_ends.items);
	free(sockets);
}

static struct delivery *delivery_on(struct sockets *sockets, uint32_t cpu)
{
	while (sockets->cpus.count <= cpu)
		VECTOR_PUSH(&sockets->cpus,
			    (struct delivery){ .socket = NO_INDEX, .resent = NO_INDEX });
	return &sockets->cpus.items[cpu];
}

/* A Unix socket without a name is a client only if its peer has one. */
static void pair_up(struct sockets *sockets, struct socket *socket, uint32_t index)
{
	struct socket *peer = index == NO_INDEX ? socket : &sockets->all.items[index];
	if (peer->side == SIDE_SERVER && socket->side != SIDE_SERVER) {
		socket->side = SIDE_CLIENT;
		socket->server = index;
	} else if (socket->side == SIDE_SERVER && peer->side != SIDE_SERVER) {
		peer->side = SIDE_CLIENT;
		peer->server = socket - sockets->all.items;
	}
}

/* A socket for IPv6 shows an IPv4 address within one of its own. */
static const char *keep_address(const struct sockets *sockets, struct span text)
{
	static const char mapped[] = "::ffff:";
	size_t length = strlen(mapped);
	if (text.length > length && memcmp(text.data, mapped, length) == 0 &&
	    memchr(text.data, '.', text.length))
		text = (struct span){ text.data + length, text.length - length };
	return names_keep(&sockets->builder->timeline->names, text);
}

/*
 * The other end, if that is on this machine; or NO_INDEX. A NAT between containers changes the
 * addresses, so the ports decide. But a server that calls another on the same port sooner or later
 * does so from the port of one of its own clients.
 */
static uint32_t peer_here(const struct sockets *sockets, const struct socket *socket)
{
	uint32_t index = map_get(&sockets->by_ports, map_pair(socket->remote_port, socket->port));
	if (index == NO_INDEX)
		return NO_INDEX;
	const struct socket *peer = &sockets->all.items[index];
	bool both_lead_away = peer->address == socket->address &&
			      socket->remote_address != socket->address &&
			      peer->remote_address != peer->address;
	return both_lead_away ? NO_INDEX : index;
}

static void describe(struct sockets *sockets, struct socket *socket, const struct event *event)
{
	if (event->state & SOCKET_IS_SERVER) {
		socket->side = SIDE_SERVER;
		connections_describe(sockets->connections, socket - sockets->all.items, event);
	}
	if (event->state & SOCKET_IS_UNIX) {
		pair_up(sockets, socket, map_get(&sockets->by_id, event->other));
		return;
	}
	socket->side = socket->side ?: SIDE_CLIENT;
	socket->port = (int32_t)event->number;
	socket->remote_port = (int32_t)event->address;
	if (socket->remote_port > 0) {
		socket->address = keep_address(sockets, event->label);
		socket->remote_address = keep_address(sockets, event->other_name);
	}
	map_set(&sockets->by_ports, map_pair(socket->port, socket->remote_port),
		socket - sockets->all.items);
	pair_up(sockets, socket, peer_here(sockets, socket));
}

static int32_t server_port(const struct socket *socket)
{
	return socket->side == SIDE_SERVER ? socket->port : socket->remote_port;
}

static struct listener *listener_of(struct sockets *sockets, const struct socket *socket)
{
	return MAP_ITEM(&sockets->listener_by_port, &sockets->listeners, server_port(socket),
			(struct listener){ .backlog = -1 });
}

/* The kernel lets one more than the backlog in, and drops what comes after that. */
static void note_queue(struct listener *listener, struct socket *socket, const struct event *event)
{
	if (event->size > event->number || (socket->drops >= 0 && event->address > socket->drops))
		listener->overflowed_ns = event->time_ns;
	listener->backlog = event->number;
	socket->drops = event->address;
}

static struct traffic *traffic_of(struct builder *builder, uint32_t index)
{
	struct thread *thread = builder_thread(builder, index);
	if (!thread->traffic) {
		thread->traffic = NEW(struct traffic);
		thread->traffic->active.start_ns = builder->now_ns;
	}
	thread->traffic->active.end_ns = builder->now_ns;
	return thread->traffic;
}

/* Returns how long it has been under way, and ends it. */
static int64_t take_time(const struct sockets *sockets, int64_t *since_ns)
{
	int64_t began_ns = *since_ns;
	*since_ns = 0;
	return began_ns > sockets->sighted_ns
		       ? builder_clip(sockets->builder, began_ns, sockets->builder->now_ns)
		       : 0;
}

/* Only an answer shows that a send was a call: many clients say goodbye, and hear nothing. */
static void keep_call(struct sockets *sockets, const struct socket *socket)
{
	uint32_t process = builder_thread(sockets->builder, socket->caller)->process;
	if (process == NO_INDEX || socket->calling_ns <= sockets->sighted_ns)
		return;
	uint32_t *kept = &map_claim(&sockets->calls_kept, process, 0)->value;
	if (*kept == MOST_CALLS_KEPT)
		return;
	++*kept;
	VECTOR_PUSH(&sockets->call_ends, (struct call_end){ socket->calling_ns, process, 1 });
	VECTOR_PUSH(&sockets->call_ends,
		    (struct call_end){ sockets->builder->now_ns, process, -1 });
}

static void end_request(struct sockets *sockets, struct socket *socket)
{
	struct traffic *traffic = traffic_of(sockets->builder, socket->reader);
	traffic->requests++;
	traffic->serving_ns += take_time(sockets, &socket->serving_ns);
}

/* A send is logged on its return, so the next request can be read first. Its bytes show by then. */
static void begin_request(struct sockets *sockets, struct socket *socket, const struct event *event,
			  uint32_t thread)
{
	if (socket->serving_ns && event->number != socket->sent_sequence)
		end_request(sockets, socket);
	struct traffic *traffic = traffic_of(sockets->builder, thread);
	uint32_t index = socket - sockets->all.items;
	uint32_t *last = &map_claim(&sockets->last_read, thread, index)->value;
	traffic->returns += *last != index && socket->reader == thread;
	traffic->unread_ns += take_time(sockets, &socket->arrived_ns);
	*last = index;
	socket->reader = thread;
	socket->sent_sequence = event->number;
	socket->serving_ns = socket->serving_ns ?: event->time_ns;
}

/* The latest thread to send from the other end, if that is on this machine; or NO_INDEX. */
static uint32_t sender_to(const struct sockets *sockets, const struct socket *socket)
{
	uint32_t peer = socket->server != NO_INDEX ? socket->server : peer_here(sockets, socket);
	return peer == NO_INDEX ? NO_INDEX : sockets->all.items[peer].sender;
}

static void note_read(struct sockets *sockets, struct socket *socket, const struct event *event,
		      uint32_t thread)
{
	pickups_note_read(sockets->pickups, socket - sockets->all.items, event,
			  (struct pickup){ .reader = thread,
					   .sender = sender_to(sockets, socket),
					   .socket = socket->id,
					   .is_request = socket->side == SIDE_SERVER });
	if (socket->side == SIDE_SERVER) {
		begin_request(sockets, socket, event, thread);
	} else if (socket->calling_ns) {
		struct traffic *traffic = traffic_of(sockets->builder, socket->caller);
		traffic->calls++;
		traffic->connections += !socket->calls++;
		traffic->kept_connections += socket->calls == CALLS_OF_KEPT_CONNECTION;
		keep_call(sockets, socket);
		traffic->calling_ns += take_time(sockets, &socket->calling_ns);
	}
}

static void note_send(struct sockets *sockets, struct socket *socket, const struct event *event,
		      uint32_t thread)
{
	bool is_news = event->number < 0 || event->number != socket->sent_sequence;
	if (socket->side &&
	    pickups_note_send(sockets->pickups, socket - sockets->all.items, event)) {
		struct traffic *traffic = traffic_of(sockets->builder, thread);
		traffic->piled_requests += socket->side == SIDE_SERVER;
		traffic->piled_calls += socket->side == SIDE_CLIENT;
	}
	if (socket->side == SIDE_CLIENT && !socket->calling_ns) {
		pickups_note_call(sockets->pickups, socket - sockets->all.items, thread);
		socket->calling_ns = event->time_ns;
		socket->caller = thread;
	} else if (socket->serving_ns && is_news) {
		end_request(sockets, socket);
	}
	socket->sender = thread;
}

static void note_timer(struct delivery *cpu, const struct event *event)
{
	cpu->in_timer = false;
	struct span name = event->label;
	/* All of TCP's begin so, but for that of a connection which is still being made. */
	if (event->type != EVENT_TIMER_ENTRY || name.length < 4 ||
	    (memcmp(name.data, "tcp_", 4) != 0 && memcmp(name.data, "reqs", 4) != 0))
		return;
	cpu->in_timer = true;
	cpu->resent = NO_INDEX;
	cpu->timer = span_equals(name, "tcp_delack_timer")  ? TRIGGER_DELAYED_ACK
		     : span_equals(name, "tcp_write_timer") ? TRIGGER_WINDOW_PROBE
							    : TRIGGER_UNKNOWN;
}

/* One that no timer sends follows the loss at once, and holds nobody up for long. */
static void note_retransmit(struct sockets *sockets, struct socket *socket, struct delivery *cpu)
{
	if (!cpu->in_timer)
		return;
	int64_t overflowed_ns = listener_of(sockets, socket)->overflowed_ns;
	bool was_turned_away = overflowed_ns && !socket->has_heard &&
			       sockets->builder->now_ns - overflowed_ns < RETRIES_WITHIN_NS;
	cpu->timer = socket->resent_for =
		was_turned_away ? TRIGGER_ACCEPT_QUEUE : TRIGGER_RETRANSMIT;
	cpu->resent = socket - sockets->all.items;
	socket->resent_ns = sockets->builder->now_ns;
}

/* Its client, on another machine, sees only that its packets were lost. */
static void note_crowding(struct sockets *sockets, const struct socket *socket)
{
	const struct listener *listener = listener_of(sockets, socket);
	struct timeline *timeline = sockets->builder->timeline;
	if (listener->overflowed_ns &&
	    sockets->builder->now_ns - listener->overflowed_ns < RETRIES_WITHIN_NS)
		(void)MAP_ITEM(&timeline->overflow_by_socket, &timeline->overflows, socket->id,
			       (struct overflow){ socket->port, listener->backlog });
}

static void note_arrival(struct sockets *sockets, struct socket *socket, const struct event *event)
{
	struct delivery *cpu = delivery_on(sockets, event->cpu);
	cpu->socket = socket - sockets->all.items;
	cpu->arrived_ns = event->time_ns;
	if (event->type == EVENT_SOCKET_QUEUE && socket->port > 0)
		note_queue(listener_of(sockets, socket), socket, event);
	if (event->type == EVENT_SOCKET_ESTABLISHED && socket->side == SIDE_SERVER &&
	    sockets->builder->options->host)
		note_crowding(sockets, socket);
	if (event->type == EVENT_SOCKET_ARRIVAL && event->size)
		pickups_note_arrival(sockets->pickups, socket - sockets->all.items, event);
	socket->has_heard |= event->type == EVENT_SOCKET_ARRIVAL && event->size;
	if (event->type == EVENT_SOCKET_ARRIVAL && event->size && !socket->arrived_ns)
		socket->arrived_ns = event->time_ns;
}

static void note_interleaving(struct sockets *sockets, uint32_t thread)
{
	traffic_of(sockets->builder, thread)->interleavings++;
	pickups_note_interleaving(sockets->pickups, thread);
}

static void split_requests(struct sockets *sockets, const struct socket *socket,
			   const struct event *event, uint32_t current)
{
	if (socket->server != NO_INDEX)
		connections_feed_client(sockets->connections, socket->server, event, current);
	else if (socket->side == SIDE_SERVER &&
		 connections_feed(sockets->connections, socket - sockets->all.items, event,
				  current) &&
		 builder_in_window(sockets->builder))
		note_interleaving(sockets, current);
	else if (socket->side == SIDE_CLIENT && event->type == EVENT_SOCKET_READ &&
		 sockets->builder->options->host && is_real_thread(current))
		connections_note_far_call(sockets->connections, socket - sockets->all.items,
					  socket->id, current);
}

void sockets_feed(struct sockets *sockets, const struct event *event, uint32_t current)
{
	if (event->type == EVENT_TIMER_ENTRY || event->type == EVENT_TIMER_EXIT) {
		note_timer(delivery_on(sockets, event->cpu), event);
		return;
	}
	struct socket *socket = MAP_ITEM(&sockets->by_id, &sockets->all, event->object,
					 (struct socket){ .id = event->object,
							  .port = -1,
							  .remote_port = -1,
							  .server = NO_INDEX,
							  .reader = NO_INDEX,
							  .sender = NO_INDEX,
							  .drops = -1 });
	split_requests(sockets, socket, event, current);
	bool counts = is_real_thread(current) && builder_in_window(sockets->builder);
	if (event->type == EVENT_SOCKET)
		describe(sockets, socket, event);
	else if (event->type == EVENT_SOCKET_READ && counts)
		note_read(sockets, socket, event, current);
	else if (event->type == EVENT_SOCKET_SEND && counts)
		note_send(sockets, socket, event, current);
	else if (event->type == EVENT_SOCKET_READ)
		socket->arrived_ns = 0;
	else if (event->type >= EVENT_RETRANSMIT)
		note_retransmit(sockets, socket, delivery_on(sockets, event->cpu));
	else if (event->type != EVENT_SOCKET_SEND)
		note_arrival(sockets, socket, event);
}

static const struct socket *socket_at(const struct sockets *sockets, uint32_t index)
{
	return index == NO_INDEX ? NULL : &sockets->all.items[index];
}

/* socket may be NULL. */
static void keep_stall(struct sockets *sockets, uint32_t thread, enum trigger trigger,
		       const struct socket *socket)
{
	struct tcp_stall *stall = MAP_ITEM(
		&sockets->stalls, &sockets->builder->timeline->tcp_stalls,
		map_pair(thread, trigger), (struct tcp_stall){ thread, trigger, NO_INDEX, -1, -1 });
	if (!socket)
		return;
	stall->port = server_port(socket);
	stall->backlog = listener_of(sockets, socket)->backlog;
	uint32_t peer = peer_here(sockets, socket);
	if (peer != NO_INDEX && sockets->all.items[peer].sender != NO_INDEX)
		stall->sender = sockets->all.items[peer].sender;
}

/* The socket on which something has just arrived, with no other event since; or NULL. */
static struct socket *socket_behind(struct sockets *sockets, struct delivery *cpu,
				    const struct event *waking)
{
	int64_t latest_ns = sockets->builder->cpus.items[waking->cpu].latest_event_ns;
	if (cpu->socket == NO_INDEX || waking->time_ns - cpu->arrived_ns > WAKES_WITHIN_NS ||
	    (latest_ns != cpu->arrived_ns && latest_ns != waking->time_ns))
		return NULL;
	cpu->arrived_ns = waking->time_ns;
	return &sockets->all.items[cpu->socket];
}

/* Room to send comes with an ACK, which no event shows: only the wait names its socket. */
static void note_far_packet(struct sockets *sockets, const struct socket *behind, uint32_t thread)
{
	uint32_t waited_at =
		map_get(&sockets->by_id, builder_progress(sockets->builder, thread)->socket);
	const struct socket *socket = behind ?: socket_at(sockets, waited_at);
	if (!socket)
		return;
	bool is_client = socket->side == SIDE_CLIENT;
	bool is_here = peer_here(sockets, socket) != NO_INDEX;
	peers_note(sockets->builder, is_here ? NULL : socket->remote_address,
		   is_client ? socket->remote_port : 0,
		   (struct receipt){ .asked_ns = is_client ? socket->calling_ns : 0,
				     .socket = socket->id,
				     .thread = thread,
				     .is_first_call = is_client && !socket->calls,
				     .is_at_own_socket = !behind });
}

enum trigger sockets_trigger(struct sockets *sockets, const struct event *event, uint32_t thread,
			     uint32_t waker, bool by_packet)
{
	struct delivery *cpu = delivery_on(sockets, event->cpu);
	const struct socket *socket = socket_behind(sockets, cpu, event);
	if (timeline_kind_of(sockets->builder->timeline, waker) == KIND_NETWORK)
		note_far_packet(sockets, socket, thread);
	if (socket)
		pickups_note_waking(sockets->pickups, socket - sockets->all.items);
	bool by_timer = by_packet && waker == ACTOR_TIMER;
	enum trigger trigger = by_timer ? cpu->timer : TRIGGER_UNKNOWN;
	/* Of a peer on another machine, only its answer to the second attempt is seen. */
	if (!by_timer && socket &&
	    socket->resent_ns > builder_progress(sockets->builder, thread)->since_ns &&
	    peer_here(sockets, socket) == NO_INDEX)
		trigger = socket->resent_for;
	if (trigger)
		keep_stall(sockets, thread, trigger, socket ?: socket_at(sockets, cpu->resent));
	if (trigger || by_timer || !socket || !socket->side)
		return trigger;
	return socket->side == SIDE_SERVER ? TRIGGER_REQUEST : TRIGGER_REPLY;
}

void sockets_forget(struct sockets *sockets)
{
	sockets->sighted_ns = sockets->builder->now_ns;
	sockets->cpus.count = 0;
	connections_forget(sockets->connections);
	pickups_forget(sockets->pickups);
}

static int ends_in_order(const void *left, const void *right)
{
	const struct call_end *a = left, *b = right;
	return COMPARE(a->process, b->process) ?: COMPARE(a->time_ns, b->time_ns) ?: COMPARE(b->change, a->change);
}

void sockets_finish(struct sockets *sockets)
{
	connections_finish(sockets->connections);
	timeline_sort_pickups(sockets->builder->timeline);
	VECTOR_SORT(&sockets->call_ends, ends_in_order);
	int64_t open = 0;
	VECTOR_EACH(end, &sockets->call_ends) {
		struct process *process =
			&sockets->builder->timeline->processes.items[end->process];
		open += end->change;
		process->most_calls = GREATER(process->most_calls, (uint32_t)GREATER(open, 0));
	}
}
