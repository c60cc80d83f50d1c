#include "analyzer/timeline/connections.h"

#include "analyzer/timeline/endpoints.h"

/* The pieces of one request follow each other within this, unless they fill their packets. */
#define PIECES_WITHIN_NS MILLISECOND
#define FULL_PACKET_BYTES 1200
/* A new connection shares nothing yet, and a busy client writes its head and body further apart. */
#define FIRST_PIECES_WITHIN_NS (10 * MILLISECOND)
/* A connection carries several requests at once if this many, and this share, overlap. */
#define LEAST_OVERLAPS 3
#define OVERLAPPING_SHARE 0.02
/* An answer of this many sends, over more than a second, is a subscription or a download. */
#define SENDS_OF_STREAM 20
/* A shorter call explains no slow request. */
#define LONG_CALL_NS MILLISECOND
/* After such a silence, a send this small is TLS saying goodbye, and a larger one is a push. */
#define SILENCE_NS SECOND
#define GOODBYE_BYTES 64
/* A client that takes longer than this to go on with a large request sets its time. */
#define SLOW_UPLOAD_NS (10 * MILLISECOND)
#define NEVER (-1)
#define NO_SENDER INT32_MAX

/* The request that a connection is in the middle of. Its times are NEVER until they come. */
struct exchange {
	struct request request;
	int64_t latest_piece_ns, first_sent_ns, bytes;
	uint32_t sends;
	bool has_unread, overlaps, is_first;
	bool is_drawn_out; /* By its client, or by a later push. */
};

struct connection {
	const char *path;
	int32_t port;
	uint32_t endpoint;
	struct exchange open;
	int64_t sent, received; /* TCP's sequence numbers, or NEVER. */
	int64_t established_ns; /* Until the first byte either way; or NEVER. */
	uint32_t previous;      /* The place of its latest request, or NO_INDEX. */
	uint32_t exchanges, overlaps;
	bool is_delivered; /* Unix: the client has what the send under way is sending. */
	bool was_early;    /* Unix: bytes were read before their arrival was logged. */
	bool is_listed, is_callee;
};

struct connections {
	struct builder *builder;
	struct map by_socket;
	struct map last_read, last_called; /* By thread. */
	VECTOR(struct connection) all;
	index_vector listed;  /* Those with an exchange since the latest gap. */
	unread_vector unread; /* When sight was last lost. */
};

static const struct exchange no_exchange = { .request = { NEVER, NEVER, NEVER,
							  .is_on_socket = true } };

struct connections *connections_new(struct builder *builder)
{
	struct connections *connections = NEW(struct connections);
	connections->builder = builder;
	return connections;
}

void connections_free(struct connections *connections)
{
	map_release(&connections->by_socket);
	map_release(&connections->last_read);
	map_release(&connections->last_called);
	free(connections->all.items);
	free(connections->listed.items);
	free(connections->unread.items);
	free(connections);
}

static struct connection *add_connection(struct connections *connections, uint32_t socket,
					 uint32_t id)
{
	struct connection *connection = MAP_ITEM(&connections->by_socket, &connections->all, socket,
						 (struct connection){ .endpoint = NO_INDEX,
								      .open = no_exchange,
								      .sent = NEVER,
								      .received = NEVER,
								      .established_ns = NEVER,
								      .previous = NO_INDEX });
	index_vector *ids = &connections->builder->timeline->socket_of_connection;
	if (connections->builder->options->host && ids->count < connections->all.count)
		VECTOR_PUSH(ids, id);
	return connection;
}

void connections_note_far_call(struct connections *connections, uint32_t socket, uint32_t id,
			       uint32_t thread)
{
	if (map_get(&connections->last_read, thread) == NO_INDEX)
		return;
	const struct connection *call = add_connection(connections, socket, id);
	map_set(&connections->last_called, thread, call - connections->all.items);
}

void connections_describe(struct connections *connections, uint32_t socket,
			  const struct event *event)
{
	struct connection *connection = add_connection(connections, socket, event->object);
	bool is_unix = event->state & SOCKET_IS_UNIX;
	connection->port = is_unix ? -1 : (int32_t)event->number;
	connection->path =
		is_unix ? names_keep(&connections->builder->timeline->names, event->label) : NULL;
}

/* How far a sequence number has moved on. They wrap. */
static int32_t advance(int64_t from, int64_t to)
{
	return from == NEVER ? INT32_MAX : (int32_t)((uint32_t)to - (uint32_t)from);
}

/* One that is never answered is a goodbye, and no request. */
static void end_exchange(struct connections *connections, struct connection *connection)
{
	struct builder *builder = connections->builder;
	struct exchange ended = connection->open;
	connection->open = no_exchange;
	connection->previous = NO_INDEX;
	if (ended.request.answered_ns == NEVER)
		return;
	connection->exchanges++;
	connection->overlaps += ended.overlaps;
	ended.is_drawn_out |= ended.sends >= SENDS_OF_STREAM &&
			      ended.request.answered_ns - ended.first_sent_ns > SECOND;
	if (!ended.overlaps && !ended.is_drawn_out)
		connection->previous = endpoints_add(builder, connection->endpoint, &ended.request);
	else if (builder_clip(builder, ended.request.arrived_ns, ended.request.answered_ns))
		endpoints_leave_unmatched(&builder->timeline->endpoints.items[connection->endpoint],
					  ended.is_drawn_out ? 0 : request_ns(&ended.request));
}

static void begin_exchange(struct connections *connections, struct connection *connection,
			   int64_t time_ns)
{
	end_exchange(connections, connection);
	connection->open.request.arrived_ns = connection->open.latest_piece_ns = time_ns;
	connection->open.request.connection = connection - connections->all.items;
	connection->open.is_first = connection->established_ns != NEVER;
	connection->established_ns = NEVER;
	if (!connection->is_listed)
		VECTOR_PUSH(&connections->listed, connection - connections->all.items);
	connection->is_listed = true;
}

static bool awaits_answer(const struct connection *connection)
{
	return connection->open.request.arrived_ns != NEVER &&
	       connection->open.request.answered_ns == NEVER;
}

static void take_up(struct connections *connections, struct connection *connection, uint32_t thread)
{
	connection->open.request.read_ns = connections->builder->now_ns;
	connection->open.request.reader = thread;
	if (connection->endpoint == NO_INDEX)
		connection->endpoint = endpoints_find(connections->builder, connection->port,
						      connection->path, thread);
}

static void answer(struct connections *connections, struct connection *connection, uint32_t sender)
{
	struct exchange *open = &connection->open;
	/* Where the server speaks first, its client has waited since it connected. */
	if (connection->established_ns != NEVER && is_real_thread(sender)) {
		begin_exchange(connections, connection, connection->established_ns);
		take_up(connections, connection, sender);
	}
	if (open->request.read_ns == NEVER)
		return;
	open->request.answered_ns = connections->builder->now_ns;
	open->request.sender = is_real_thread(sender) ? sender : NO_SENDER;
	open->request.callee = map_get(&connections->last_called, sender);
	open->first_sent_ns = open->sends++ ? open->first_sent_ns : open->request.answered_ns;
	open->overlaps |= open->has_unread;
}

/* A send is logged on its return, so a quick client's next request can come first. */
static void notice_unlogged_send(struct connections *connections, struct connection *connection,
				 const struct event *event)
{
	if (event->number < 0)
		return;
	if (connection->sent != NEVER && advance(connection->sent, event->number) > 1 &&
	    awaits_answer(connection))
		answer(connections, connection, NO_INDEX);
	if (advance(connection->sent, event->number) > 1)
		connection->sent = event->number;
}

static void note_arrival(struct connections *connections, struct connection *connection,
			 const struct event *event)
{
	bool is_tcp = event->number >= 0;
	int32_t bytes =
		is_tcp ? (int32_t)LESSER(advance(connection->received, event->address), event->size)
		       : 0;
	connection->received = event->address;
	if ((is_tcp && bytes <= 0) || connection->was_early) {
		connection->was_early = false;
		return;
	}
	notice_unlogged_send(connections, connection, event);
	struct exchange *open = &connection->open;
	/* Hanging up takes one sequence number, and looks like a request of one byte. */
	if (bytes == 1 && awaits_answer(connection))
		return;
	if (!awaits_answer(connection))
		begin_exchange(connections, connection, event->time_ns);
	int64_t pause_ns = event->time_ns - open->latest_piece_ns;
	open->overlaps |=
		pause_ns >= (open->is_first ? FIRST_PIECES_WITHIN_NS : PIECES_WITHIN_NS) &&
		open->bytes < FULL_PACKET_BYTES;
	open->is_drawn_out |= pause_ns >= SLOW_UPLOAD_NS && !open->overlaps && !open->has_unread;
	open->latest_piece_ns = event->time_ns;
	open->bytes += bytes;
	open->has_unread = true;
}

static bool note_read(struct connections *connections, struct connection *connection,
		      const struct event *event, uint32_t thread)
{
	notice_unlogged_send(connections, connection, event);
	struct exchange *open = &connection->open;
	if (!awaits_answer(connection)) {
		begin_exchange(connections, connection, event->time_ns);
		connection->was_early = event->number < 0;
		/* TCP logs each arrival, so these bytes came with those of an earlier request. */
		open->overlaps = event->number >= 0 && connection->received != NEVER;
	}
	open->has_unread = false;
	open->bytes += event->number < 0 ? event->size : 0;
	if (open->request.read_ns != NEVER)
		return false;
	take_up(connections, connection, thread);
	uint32_t index = connection - connections->all.items,
		 *last = &map_claim(&connections->last_read, thread, index)->value;
	bool interleaves = *last != index && awaits_answer(&connections->all.items[*last]) &&
			   connections->all.items[*last].open.request.read_ns != NEVER;
	*last = index;
	return interleaves;
}

static bool ends_silence(const struct connection *connection, const struct event *event)
{
	return connection->open.request.answered_ns != NEVER &&
	       event->time_ns - connection->open.request.answered_ns >= SILENCE_NS;
}

/* Where the answer was seen before its send returned, only the sender is news. */
static void note_send(struct connections *connections, struct connection *connection,
		      const struct event *event, uint32_t thread)
{
	bool is_news = event->number < 0 ? !connection->is_delivered
					 : advance(connection->sent, event->number) > 0;
	connection->is_delivered = false;
	if (is_news && ends_silence(connection, event)) {
		connection->sent = event->number;
		connection->open.is_drawn_out |= event->size > GOODBYE_BYTES;
	} else if (is_news || connection->established_ns != NEVER) {
		connection->sent = event->number;
		answer(connections, connection, thread);
	} else if (connection->open.request.answered_ns != NEVER) {
		connection->open.request.sender = thread;
		connection->open.request.callee = map_get(&connections->last_called, thread);
	} else if (connection->previous != NO_INDEX) {
		connections->builder->timeline->endpoints.items[connection->endpoint]
			.requests.items[connection->previous]
			.sender = thread;
	}
}

static struct connection *connection_of(struct connections *connections, uint32_t socket)
{
	uint32_t index = map_get(&connections->by_socket, socket);
	return index == NO_INDEX ? NULL : &connections->all.items[index];
}

bool connections_feed(struct connections *connections, uint32_t socket, const struct event *event,
		      uint32_t current)
{
	struct connection *connection = connection_of(connections, socket);
	if (!connection)
		return false;
	if (event->type == EVENT_SOCKET_ARRIVAL)
		note_arrival(connections, connection, event);
	else if (event->type == EVENT_SOCKET_ESTABLISHED)
		connection->established_ns = event->time_ns;
	else if (event->type == EVENT_SOCKET_SEND && is_real_thread(current))
		note_send(connections, connection, event, current);
	else if (event->type == EVENT_SOCKET_READ && is_real_thread(current))
		return note_read(connections, connection, event, current);
	return false;
}

/* A client that is woken by the answer often takes the CPU before the server's send returns. */
void connections_feed_client(struct connections *connections, uint32_t socket,
			     const struct event *event, uint32_t current)
{
	struct connection *connection = connection_of(connections, socket);
	if (!connection || (event->type == EVENT_SOCKET_ARRIVAL && ends_silence(connection, event)))
		return;
	if (event->type == EVENT_SOCKET_SEND) {
		connection->was_early = false;
	} else if (event->type == EVENT_SOCKET_READ && is_real_thread(current) &&
		   map_get(&connections->last_read, current) != NO_INDEX) {
		connection->is_callee = true;
		map_set(&connections->last_called, current, connection - connections->all.items);
	} else if (event->type == EVENT_SOCKET_ARRIVAL && event->address < 0) {
		connection->is_delivered = true;
		answer(connections, connection, current);
	} else if (event->type == EVENT_SOCKET_ARRIVAL && connection->sent != NEVER &&
		   advance(connection->sent, event->address) > 1 &&
		   connection->open.request.read_ns != NEVER) {
		connection->sent = event->address;
		answer(connections, connection, connection->open.request.reader);
	}
}

void connections_forget(struct connections *connections)
{
	connections->unread.count = 0;
	VECTOR_EACH(index, &connections->listed) {
		struct connection *connection = &connections->all.items[*index];
		if (awaits_answer(connection) && connection->open.request.read_ns == NEVER &&
		    connection->open.bytes != 1)
			VECTOR_PUSH(&connections->unread,
				    (struct unread){ connection->path, connection->port,
						     connection->open.request.arrived_ns });
		end_exchange(connections, connection);
		connection->sent = connection->received = NEVER;
		connection->is_listed = connection->is_delivered = connection->was_early = false;
	}
	connections->listed.count = 0;
}

void connections_finish(struct connections *connections)
{
	VECTOR_EACH(endpoint, &connections->builder->timeline->endpoints) {
		if (endpoint_is_marked(endpoint))
			continue;
		size_t kept = 0;
		VECTOR_EACH(request, &endpoint->requests) {
			const struct connection *connection =
				&connections->all.items[request->connection];
			if (request->sender != NO_SENDER &&
			    (connection->overlaps < LEAST_OVERLAPS ||
			     RATIO(connection->overlaps, connection->exchanges) <
				     OVERLAPPING_SHARE))
				endpoint->requests.items[kept++] = *request;
			else
				endpoints_leave_unmatched(endpoint, request_ns(request));
		}
		endpoint->requests.count = kept;
		VECTOR_EACH(request, &endpoint->requests)
			if (connections->all.items[request->connection].is_callee &&
			    request_ns(request) >= LONG_CALL_NS)
				VECTOR_PUSH(&connections->builder->timeline->calls, request);
	}
	endpoints_finish(connections->builder, &connections->unread);
}
