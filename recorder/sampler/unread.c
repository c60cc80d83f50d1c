#include "recorder/sampler/unread.h"

#include "common/units.h"
#include "recorder/sampler/openers.h"

#define BETWEEN_LOOKS_NS (250 * MILLISECOND)

/* A server that is at work is spared the look. */
enum {
	SAMPLES_OF_WORK = 3
};

static struct unread_at *find(const struct unread_watch *unread, uint32_t listener)
{
	uint32_t index = map_get(&unread->by_listener, listener);
	return index == NO_INDEX ? NULL : &unread->all.items[index];
}

static void survey(struct unread_watch *now, const struct socket_table *sockets)
{
	VECTOR_EACH(socket, &sockets->all) {
		const struct listed_socket *listener =
			socket->has_unread ? socket_table_listener(sockets, socket) : NULL;
		if (!listener)
			continue;
		map_set(&now->listener_by_id, socket->id, listener->inode);
		/* A healthy server may overlook the goodbye of a client that it has served. */
		MAP_ITEM(&now->by_listener, &now->all, listener->inode,
			 (struct unread_at){ listener->inode, listener->port,
					     .since_ns = now->looked_ns })
			->connections += !socket->is_half_closed || !socket->inode;
	}
}

/* A slow server has a queue too, but takes something from it now and then. */
static void carry_over(struct unread_watch *now, struct unread_watch *before)
{
	MAP_EACH(id, &before->listener_by_id)
		if (map_get(&now->listener_by_id, id->key) == NO_INDEX)
			find(before, id->value)->since_ns = now->looked_ns;
	VECTOR_EACH(at, &now->all) {
		const struct unread_at *earlier = find(before, at->listener);
		at->since_ns = earlier ? earlier->since_ns : at->since_ns;
		at->pid = earlier ? earlier->pid : 0;
	}
}

static int32_t find_server(uint32_t listener, const struct map *target_pids)
{
	struct wanted_file wanted = { .inode = listener };
	int32_t pid = openers_find_among(wanted, target_pids)
			      ?: openers_find(wanted, any_target(target_pids));
	return pid && process_is_under(pid, target_pids) ? pid : -1;
}

static void save(struct unread_watch *now, const struct map *target_pids, struct output *output)
{
	VECTOR_EACH(at, &now->all) {
		if (at->since_ns == now->looked_ns || !at->connections)
			continue;
		at->pid = at->pid ?: find_server(at->listener, target_pids);
		if (at->pid > 0)
			OUTPUT_RECORD(output, RECORD_UNREAD, now->looked_ns, at->pid, at->port,
				      at->connections, at->since_ns);
	}
}

void unread_look(struct unread_watch *unread, struct blockers *blockers,
		 const struct map *target_pids, struct output *output)
{
	struct unread_watch now = { .looked_ns = monotonic_ns() };
	if (now.looked_ns < unread->looked_ns + BETWEEN_LOOKS_NS)
		return;
	int32_t pid = unread->cpu_samples >= SAMPLES_OF_WORK ? 0 : any_target(target_pids);
	if (!pid || !blockers_may_search(blockers, false)) {
		unread->looked_ns = now.looked_ns;
		unread->cpu_samples = 0;
		return;
	}
	int64_t before_ns = thread_cpu_ns();
	socket_table_list(&blockers->sockets, pid);
	survey(&now, &blockers->sockets);
	carry_over(&now, unread);
	save(&now, target_pids, output);
	blockers_charge(blockers, thread_cpu_ns() - before_ns);
	unread_release(unread);
	*unread = now;
}

void unread_release(struct unread_watch *unread)
{
	map_release(&unread->by_listener);
	map_release(&unread->listener_by_id);
	free(unread->all.items);
	*unread = (struct unread_watch){ 0 };
}
