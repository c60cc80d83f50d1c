#include "recorder/sampler/connections.h"

#include <arpa/inet.h>

#include "common/files.h"
#include "common/units.h"
#include "recorder/sampler/openers.h"
#include "recorder/tasks.h"

#define SHORTEST_PAUSE_NS (250 * MILLISECOND)
#define LONGEST_PAUSE_NS (5 * SECOND)

enum {
	/* A stop lasts a fifth of the recording, and must span two looks. */
	LOOKS_A_RECORDING = 12,
	LEAST_LOOKS = 2, /* Whatever they cost: the first saves nothing. */
	/* Each takes a few microseconds, in which no samples are fetched. */
	MOST_DESCRIPTORS = 8 << 10,
};

static void put_address(struct output *output, const struct in6_addr *address)
{
	char text[INET6_ADDRSTRLEN] = "";
	if (IN6_IS_ADDR_V4MAPPED(address))
		inet_ntop(AF_INET, &address->s6_addr32[3], text, sizeof(text));
	else
		inet_ntop(AF_INET6, address, text, sizeof(text));
	fields_put_text(&output->fields, text);
}

static void save(const struct listed_socket *socket, int64_t time_ns, int32_t pid, int32_t tid,
		 uint32_t flags, struct output *output)
{
	put_address(output, &socket->local);
	put_address(output, &socket->remote);
	OUTPUT_RECORD(output, RECORD_CONNECTION, time_ns, socket->port, socket->remote_port, pid,
		      tid, flags);
}

static uint32_t flags_of(const struct socket_table *sockets, const struct listed_socket *socket)
{
	return (socket_table_listener(sockets, socket) ? CONNECTION_IS_SERVERS : 0) |
	       (socket->inode ? 0 : CONNECTION_IS_UNACCEPTED);
}

void connections_save_wait(const struct socket_table *sockets, const struct listed_socket *socket,
			   const struct sample *sample, struct output *output)
{
	save(socket, sample->time_ns, sample->pid, sample->tid, flags_of(sockets, socket), output);
}

/* One that is not accepted yet belongs to whoever listens. */
static uint32_t inode_of(const struct socket_table *sockets, const struct listed_socket *socket)
{
	const struct listed_socket *listener = socket_table_listener(sockets, socket);
	return socket->inode ?: listener ? listener->inode : 0;
}

static bool is_forked_from(int32_t pid, int32_t parent)
{
	struct task own, other;
	return task_read(pid, pid, &own) && own.parent_pid == parent &&
	       task_read(parent, parent, &other) && strcmp(own.name, other.name) == 0;
}

/* A server that forks its workers keeps their listener too, but leaves it to them. */
static void add_opener(struct map *openers, uint64_t inode, int32_t pid)
{
	struct map_slot *opener = map_claim(openers, inode, pid);
	if ((int32_t)opener->value != pid && is_forked_from(pid, (int32_t)opener->value))
		opener->value = pid;
}

static void add_sockets_of(int32_t pid, struct map *openers, int *looks_left)
{
	AUTO(free) char *path = text_format("/proc/%d/fd", pid);
	AUTO(closedir) DIR *folder = opendir(path);
	struct stat status;
	for (const char *fd; --*looks_left > 0 && (fd = folder_next(folder));)
		if (descriptor_status(dirfd(folder), fd, &status) && S_ISSOCK(status.st_mode))
			add_opener(openers, status.st_ino, pid);
}

/* init keeps the listeners that it hands to services, so it comes last. */
static int targets_first(const void *left, const void *right, void *target_pids)
{
	int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
	return COMPARE(map_get(target_pids, a) == NO_INDEX, map_get(target_pids, b) == NO_INDEX)
		       ?: COMPARE(a == 1, b == 1) ?: COMPARE(a, b);
}

/* From the inodes of sockets to pids. */
static struct map list_openers(const struct map *target_pids)
{
	SCOPED(vector_release) pid_vector pids = { 0 };
	processes_of_machine(&(struct map){ 0 }, &pids);
	if (pids.count)
		qsort_r(pids.items, pids.count, sizeof(*pids.items), targets_first,
			(void *)target_pids);
	struct map openers = { 0 };
	int looks_left = MOST_DESCRIPTORS;
	for (size_t i = 0; i < pids.count && looks_left > 0; i++)
		if (pids.items[i] != getpid())
			add_sockets_of(pids.items[i], &openers, &looks_left);
	return openers;
}

struct survey {
	struct connection_watch now;
	const struct socket_table *sockets;
	const struct map *target_pids;
	struct map openers; /* By inode. They are listed once, and only if one is needed. */
	bool has_openers;
};

static int32_t find_opener(struct survey *survey, const struct listed_socket *socket)
{
	if (!survey->has_openers)
		survey->openers = list_openers(survey->target_pids);
	survey->has_openers = true;
	uint32_t pid = map_get(&survey->openers, inode_of(survey->sockets, socket));
	return pid == NO_INDEX ? -1 : (int32_t)pid;
}

/* Any request lies unread for a moment. */
static void revisit(struct survey *survey, const struct listed_socket *socket,
		    struct watched_connection *seen, struct output *output)
{
	uint32_t flags = flags_of(survey->sockets, socket) |
			 (seen->has_unread && socket->has_unread ? CONNECTION_HAS_UNREAD : 0);
	if (seen->is_saved && flags == seen->flags)
		return;
	if (!seen->pid || (flags ^ seen->flags) & CONNECTION_IS_UNACCEPTED)
		seen->pid = find_opener(survey, socket);
	save(socket, survey->now.looked_ns, GREATER(seen->pid, 0), 0, flags, output);
	seen->is_saved = true;
	seen->flags = flags;
}

static void survey_all(struct survey *survey, const struct connection_watch *before,
		       struct output *output)
{
	VECTOR_EACH(socket, &survey->sockets->all) {
		if (!socket_table_leads_away(survey->sockets, socket))
			continue;
		struct watched_connection seen = { 0 };
		uint32_t index = map_get(&before->by_id, socket->id);
		if (index != NO_INDEX) {
			seen = before->all.items[index];
			revisit(survey, socket, &seen, output);
		}
		seen.has_unread = socket->has_unread;
		(void)MAP_ITEM(&survey->now.by_id, &survey->now.all, socket->id, seen);
	}
}

void connections_look(struct connection_watch *watch, struct blockers *blockers,
		      const struct map *target_pids, struct output *output)
{
	int64_t now_ns = monotonic_ns(), began_ns = watch->began_ns ?: now_ns;
	int64_t pause_ns = LESSER((now_ns - began_ns) / LOOKS_A_RECORDING, LONGEST_PAUSE_NS);
	if (now_ns < watch->looked_ns + GREATER(pause_ns, SHORTEST_PAUSE_NS) ||
	    (watch->looks >= LEAST_LOOKS && !blockers_may_search_far(blockers, true)))
		return;
	int64_t before_ns = thread_cpu_ns();
	socket_table_list(&blockers->sockets, any_target(target_pids) ?: getpid());
	struct survey survey = {
		{ .began_ns = began_ns, .looked_ns = now_ns, .looks = watch->looks + 1 },
		&blockers->sockets,
		.target_pids = target_pids
	};
	survey_all(&survey, watch, output);
	map_release(&survey.openers);
	connections_release(watch);
	*watch = survey.now;
	blockers_charge_far(blockers, thread_cpu_ns() - before_ns);
}

void connections_release(struct connection_watch *watch)
{
	map_release(&watch->by_id);
	free(watch->all.items);
	*watch = (struct connection_watch){ .looks = watch->looks };
}
