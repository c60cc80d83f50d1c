#include "recorder/slow/sockets.h"

enum {
	/*
	 * No event tells of a close, so a newcomer pushes another socket out. It does the same in
	 * the BPF programs' table of this size, and they then describe that one again.
	 */
	TABLE_SIZE = 1 << 16
};

struct request {
	int64_t arrived_ns; /* Of the bytes that are not yet read; or 0. */
	int64_t read_ns;    /* The latest read that has had no answer; or 0. */
	int64_t spent_ns;   /* By that read. */
};

struct served_socket {
	uint32_t id, port;
	uint32_t read_up_to; /* As of the latest arrival. */
	struct request request;
};

void sockets_release(struct sockets *sockets)
{
	free(sockets->table);
}

/*
 * An arrival can be logged after its bytes were read, and the next request must not count from it.
 * So the earlier of two stands only where TCP's numbers show that nothing was read in between.
 */
static void see_arrival(struct served_socket *socket, const struct sign *sign)
{
	if (!socket->request.arrived_ns || sign->kind == SIGN_UNIX_ARRIVAL ||
	    sign->detail != socket->read_up_to)
		socket->request.arrived_ns = sign->time_ns;
	socket->read_up_to = sign->detail;
}

static void see_read(struct request *request, int64_t time_ns, int64_t limit_ns)
{
	int64_t from_ns = request->arrived_ns ?: request->read_ns ?: time_ns;
	/* After so long a pause, what came before was a message that needs no answer. */
	if (!request->read_ns || from_ns - request->read_ns > limit_ns)
		request->spent_ns = 0;
	request->spent_ns += time_ns - from_ns;
	request->read_ns = time_ns;
	request->arrived_ns = 0;
}

static void see_send(struct served_socket *socket, const struct sign *sign, int64_t limit_ns,
		     slow_vector *found)
{
	struct request *request = &socket->request;
	int64_t length_ns = request->spent_ns + sign->time_ns - request->read_ns;
	if (request->read_ns && length_ns > limit_ns)
		VECTOR_PUSH(found, (struct slow){ SLOW_SOCKET_REQUEST, sign->tid, socket->port,
						  length_ns, .to_ns = sign->time_ns });
	request->read_ns = 0;
}

void sockets_see(struct sockets *sockets, const struct sign *sign, slow_vector *found)
{
	if (!sockets->table && sign->kind != SIGN_SERVER)
		return;
	sockets->table = sockets->table ?: NEW_ARRAY(struct served_socket, TABLE_SIZE);
	struct served_socket *socket = &sockets->table[sign->id % TABLE_SIZE];
	if (socket->id != sign->id) {
		if (sign->kind == SIGN_SERVER)
			*socket = (struct served_socket){ sign->id, .port = sign->detail };
	} else if (sign->kind == SIGN_READ) {
		see_read(&socket->request, sign->time_ns, sockets->limit_ns);
	} else if (sign->kind == SIGN_SEND) {
		see_send(socket, sign, sockets->limit_ns, found);
	} else if (sign->kind != SIGN_SERVER) {
		see_arrival(socket, sign);
	}
}

void sockets_forget_requests(struct sockets *sockets)
{
	for (size_t i = 0; sockets->table && i < TABLE_SIZE; i++)
		if (sockets->table[i].id)
			sockets->table[i].request = (struct request){ 0 };
}
