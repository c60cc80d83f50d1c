#include "analyzer/hosts/matches.h"
#include "common/units.h"
#include "tests/suite.h"

/* Both hosts' clocks are true. Times are in microseconds, and the wire takes 100 of them. */
enum host {
	CLIENT,
	SERVER,
};

enum {
	SOCKET = 7,
	LISTENER = 8,
	FIRST_TID = 40,
	CHUNK = 60000,
};

struct script {
	struct input input;
	VECTOR(struct event) events;
	size_t at;
	int64_t written, received, copied;
};

struct scene {
	struct script scripts[2];
	struct roster_entry entries[2];
	struct roster roster;
	struct messages *messages;
};

static void scene_release(struct scene *scene)
{
	messages_free(scene->messages);
	ARRAY_EACH(script, scene->scripts)
		free(script->events.items);
}

static void note(struct scene *scene, enum host host, int64_t us, struct event event)
{
	event.time_ns = us * MICROSECOND;
	event.tid = FIRST_TID + (int32_t)host;
	event.object = event.object ?: SOCKET;
	event.label = event.other_name = span_of("");
	VECTOR_PUSH(&scene->scripts[host].events, event);
}

static void transfer(struct scene *scene, enum host host, int64_t us, enum event_type type,
		     int64_t size)
{
	struct script *script = &scene->scripts[host];
	bool is_arrival = type == EVENT_SOCKET_ARRIVAL;
	*(is_arrival                  ? &script->received
	  : type == EVENT_SOCKET_SEND ? &script->written
				      : &script->copied) += size;
	if (type == EVENT_SOCKET_SEND)
		note(scene, host, us, (struct event){ .type = EVENT_NET_QUEUE, .size = size + 66 });
	note(scene, host, us + (type == EVENT_SOCKET_SEND),
	     (struct event){ .type = type,
			     .size = is_arrival ? script->received - script->copied : size,
			     .number = script->written,
			     .address = is_arrival ? script->received : script->copied,
			     .other = -1,
			     .state = -1 });
}

static void pass(struct scene *scene, enum host from, int64_t us)
{
	transfer(scene, from, us, EVENT_SOCKET_SEND, 10);
	transfer(scene, !from, us + 100, EVENT_SOCKET_ARRIVAL, 10);
	transfer(scene, !from, us + 110, EVENT_SOCKET_READ, 10);
}

/* The client connects, and sends at 1,000 and 3,000. The server sends at 2,000. */
static void begin(struct scene *scene)
{
	struct script *client = &scene->scripts[CLIENT], *server = &scene->scripts[SERVER];
	client->written = server->received = server->copied = 1000;
	server->written = client->received = client->copied = 900000000;
	struct event socket = { .type = EVENT_SOCKET };
	note(scene, CLIENT, 200, socket);
	transfer(scene, CLIENT, 200, EVENT_SOCKET_ESTABLISHED, 0);
	socket.state = SOCKET_IS_SERVER;
	note(scene, SERVER, 300, socket);
	transfer(scene, SERVER, 300, EVENT_SOCKET_ESTABLISHED, 0);
	socket.object = LISTENER;
	note(scene, SERVER, 301, socket);
	note(scene, SERVER, 301, (struct event){ .type = EVENT_SOCKET_QUEUE, .object = LISTENER });
	transfer(scene, SERVER, 400, EVENT_SOCKET_ACCEPT, 0);
	pass(scene, CLIENT, 1000);
	pass(scene, SERVER, 2000);
	pass(scene, CLIENT, 3000);
}

static struct error *next(struct input *input, struct event *event, bool *more_out)
{
	struct script *script = (struct script *)input;
	if ((*more_out = script->at < script->events.count))
		*event = script->events.items[script->at++];
	return NULL;
}

static void join(struct scene *scene)
{
	static const struct recording metadata = { 0 };
	scene->messages = NEW(struct messages);
	struct matches *matches = scene->messages->matches = NEW(struct matches);
	scene->roster.hosts.items = scene->entries;
	*matches = (struct matches){ &scene->roster, .hosts = NEW_ARRAY(struct matched_host, 2),
				     .host_count = 2 };
	for (int host = 0; host < 2; host++) {
		struct input *input = &scene->scripts[host].input;
		*input = (struct input){ { .metadata = &metadata, .duration_ns = SECOND },
					 .next = next };
		ASSERT_OK(ends_read(input, &matches->hosts[host].ends));
	}
	matches_link(matches);
	VECTOR_EACH(pair, &matches->pairs)
		pair_measure(matches, pair);
	ASSERT_OK(matches_choose(matches, scene->messages));
}

static bool is(struct message message, enum message_kind kind, enum host host, bool has_thread,
	       int64_t us)
{
	return message.kind == kind && message.host == host && message.socket == SOCKET &&
	       message.tid == (has_thread ? FIRST_TID + (int32_t)host : 0) &&
	       llabs(message.sent_ns - us * MICROSECOND) < MICROSECOND;
}

static struct message arrived(const struct scene *scene, enum host host, uint64_t socket,
			      int64_t us)
{
	struct message message = { .host = NO_INDEX };
	messages_arrived(scene->messages, host, socket, us * MICROSECOND, &message);
	return message;
}

static void each_waking_has_its_message(void)
{
	SCOPED(scene_release) struct scene scene = { 0 };
	begin(&scene);
	transfer(&scene, SERVER, 50000, EVENT_SOCKET_ARRIVAL, 1);
	join(&scene);
	CU_ASSERT(is(arrived(&scene, CLIENT, SOCKET, 202), MESSAGE_HANDSHAKE, SERVER, false, 100));
	CU_ASSERT(is(arrived(&scene, SERVER, LISTENER, 303), MESSAGE_CONNECT, CLIENT, true, 200));
	CU_ASSERT(is(arrived(&scene, SERVER, SOCKET, 1102), MESSAGE_DATA, CLIENT, true, 1000));
	CU_ASSERT(is(arrived(&scene, CLIENT, SOCKET, 2102), MESSAGE_DATA, SERVER, true, 2000));
	/* A FIN wakes its reader before it is logged. */
	CU_ASSERT(is(arrived(&scene, SERVER, SOCKET, 49998), MESSAGE_CLOSE, CLIENT, true, 49898));
}

static void a_waking_long_after_an_arrival_has_none(void)
{
	SCOPED(scene_release) struct scene scene = { 0 };
	begin(&scene);
	join(&scene);
	CU_ASSERT_EQUAL(arrived(&scene, CLIENT, SOCKET, 30000).host, NO_INDEX);
	CU_ASSERT_EQUAL(arrived(&scene, SERVER, LISTENER, 30000).host, NO_INDEX);
	CU_ASSERT_EQUAL(arrived(&scene, CLIENT, SOCKET + 9, 2102).host, NO_INDEX);
}

/* A chunk arrives each 10 ms, and is read so long after. */
static struct message room_with_reads_after(int64_t us)
{
	SCOPED(scene_release) struct scene scene = { 0 };
	begin(&scene);
	transfer(&scene, CLIENT, 9000, EVENT_SOCKET_SEND, INT64_C(10) * CHUNK);
	for (int64_t at = 10000; at <= 100000; at += 10000) {
		transfer(&scene, SERVER, at, EVENT_SOCKET_ARRIVAL, CHUNK);
		transfer(&scene, SERVER, at + us, EVENT_SOCKET_READ, CHUNK);
	}
	join(&scene);
	struct message message = { 0 };
	CU_ASSERT(messages_made_room(scene.messages, CLIENT, SOCKET, 20 * MILLISECOND,
				     50100 * MICROSECOND, &message));
	return message;
}

static void a_full_buffer_is_the_readers_or_the_wires(void)
{
	CU_ASSERT(is(room_with_reads_after(9800), MESSAGE_READ, SERVER, true, 49800));
	CU_ASSERT(is(room_with_reads_after(50), MESSAGE_ACK, SERVER, false, 50000));
}

int main(void)
{
	return RUN_SUITE(TEST(each_waking_has_its_message),
			 TEST(a_waking_long_after_an_arrival_has_none),
			 TEST(a_full_buffer_is_the_readers_or_the_wires));
}
