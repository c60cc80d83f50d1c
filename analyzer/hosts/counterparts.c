#include "analyzer/hosts/counterparts.h"

/* Far more than chance gives one port. It bounds the work on a forged recording. */
enum {
	MOST_WITH_PORT = 1024
};

struct listed_end {
	const struct recorded_connection *latest;
	uint32_t host, next;
};

/* The two ends of a connection have the same, unless a NAT lies between. */
struct route {
	const char *client, *server;
	int32_t client_port, server_port;
};

static bool is_servers(const struct recorded_connection *end)
{
	return end->flags & CONNECTION_IS_SERVERS;
}

static struct route route_of(const struct recorded_connection *end)
{
	return is_servers(end) ? (struct route){ end->remote, end->local, end->remote_port,
						 end->local_port }
			       : (struct route){ end->local, end->remote, end->local_port,
						 end->remote_port };
}

static bool are_mirrored(const struct recorded_connection *a, const struct recorded_connection *b)
{
	return a->local_port == b->remote_port && a->remote_port == b->local_port &&
	       strcmp(a->local, b->remote) == 0 && strcmp(a->remote, b->local) == 0;
}

static void link_end(struct counterparts *all, uint32_t port, uint32_t index)
{
	all->ends.items[index].next = map_get(&all->by_client_port, port);
	map_set(&all->by_client_port, port, index);
}

void counterparts_add(struct counterparts *all, uint32_t host, const struct samples_file *file,
		      int64_t until_ns)
{
	VECTOR_EACH(end, &file->connections) {
		if (!end->remote_port || end->time_ns > until_ns)
			continue;
		size_t known = all->ends.count;
		struct listed_end *listed =
			KEYED_ITEM(&all->keys, &all->ends,
				   KEY(host, (uintptr_t)end->local, (uintptr_t)end->remote,
				       end->local_port, end->remote_port),
				   (struct listed_end){ end, host, NO_INDEX });
		/* The record of a wait does not say what lies unread. */
		if (!end->tid || listed->latest->tid)
			listed->latest = end;
		if (all->ends.count > known)
			link_end(all, route_of(end).client_port, known);
	}
}

static index_vector list_with_port(const struct counterparts *all, int32_t port)
{
	index_vector list = { 0 };
	for (uint32_t at = map_get(&all->by_client_port, port);
	     at != NO_INDEX && list.count < MOST_WITH_PORT; at = all->ends.items[at].next)
		VECTOR_PUSH(&list, at);
	return list;
}

/* A NAT mostly keeps the client's port. One more part must agree, and the end must be single. */
static bool may_be_translated(const struct counterparts *all, const index_vector *rivals,
			      const struct recorded_connection *own,
			      const struct recorded_connection *other)
{
	struct route a = route_of(own), b = route_of(other);
	if (is_servers(own) == is_servers(other) ||
	    (a.server_port != b.server_port && strcmp(a.client, b.client) != 0))
		return false;
	VECTOR_EACH(rival, rivals)
		if (are_mirrored(all->ends.items[*rival].latest, other))
			return false;
	return true;
}

struct counterpart counterparts_find(const struct counterparts *all, uint32_t host,
				     const struct recorded_connection *own)
{
	SCOPED(vector_release) index_vector rivals = list_with_port(all, route_of(own).client_port);
	struct counterpart found = { .host = NO_INDEX };
	size_t count = 0;
	for (int translates = 0; translates < 2 && !count; translates++)
		for (size_t i = 0; i < rivals.count && count < 2; i++) {
			const struct listed_end *other = &all->ends.items[rivals.items[i]];
			if (other->host == host ||
			    !(translates ? may_be_translated(all, &rivals, own, other->latest)
					 : are_mirrored(own, other->latest)))
				continue;
			found = (struct counterpart){ other->latest, other->host, translates };
			count++;
		}
	return count == 1 ? found : (struct counterpart){ .host = NO_INDEX };
}

void counterparts_release(struct counterparts *all)
{
	free(all->ends.items);
	keys_release(&all->keys);
	map_release(&all->by_client_port);
}
