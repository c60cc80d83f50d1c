#include "tests/bench/ring.h"

#include <assert.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/format.h"
#include "common/map.h"
#include "common/units.h"
#include "tests/bench/forgery.h"

enum {
	SLEEPING = 1,
	NET_RX = 3,
	PORT = 7000,
	MESSAGE_BYTES = 200,
	PACKET_BYTES = MESSAGE_BYTES + 66,
	EVENTS_A_CALL = 22,
};

enum role {
	CALLER,
	CALLEE,
};

/* Each CPU has a thread on every host. One request at a time passes through those and back. */
struct lane {
	struct forgery **hosts;
	uint32_t host_count, cpu;
	uint64_t noise;
	int64_t now_ns;
	uint32_t (*written)[2]; /* By the host that calls, and the role. */
};

static uint64_t chance(struct lane *lane, uint64_t bound)
{
	lane->noise = hash_mix(lane->noise, 0x5851f42d4c957f2d);
	return (lane->noise >> 16) % bound;
}

/* The hosts booted an hour apart, and their clocks run up to 100 ppm fast. */
static int64_t own_ns(uint32_t host, int64_t true_ns)
{
	return (host + 1) * (3600 * SECOND) + true_ns + true_ns * (host * 37 % 101) / 1000000;
}

/* About that long after the lane's latest event. */
static void add(struct lane *lane, uint32_t host, int64_t after_ns, struct packed_event event,
		struct span text)
{
	lane->now_ns += after_ns / 2 + (int64_t)chance(lane, after_ns);
	forge_packed(lane->hosts[host], own_ns(host, lane->now_ns), lane->cpu, event, text);
}

static void add_plain(struct lane *lane, uint32_t host, int64_t after_ns, struct packed_event event)
{
	add(lane, host, after_ns, event, span_of(""));
}

static uint32_t host_in(const struct lane *lane, uint32_t caller, enum role role)
{
	return (caller + role) % lane->host_count;
}

static uint32_t socket_of(const struct lane *lane, enum role role)
{
	return 1 + 2 * lane->cpu + role;
}

static struct packed_event transfer(const struct lane *lane, enum packed_type type, uint32_t caller,
				    enum role role)
{
	const uint32_t *written = lane->written[caller];
	bool is_arrival = type == PACKED_SOCKET_ARRIVAL;
	return (struct packed_event){ type,
				      is_arrival ? PACKED_IN_SOFTIRQ : PACKED_IN_TASK,
				      type == PACKED_SOCKET_SEND ? MESSAGE_BYTES + UNACKED_BIAS : 1,
				      is_arrival ? 0 : FORGED_FIRST_TID + lane->cpu,
				      socket_of(lane, role),
				      MESSAGE_BYTES,
				      map_pair(written[role], written[!role]) };
}

/* One message, after which its sender waits on the same socket. */
static void pass(struct lane *lane, uint32_t caller, enum role role)
{
	uint32_t from = host_in(lane, caller, role), to = host_in(lane, caller, !role);
	uint32_t tid = FORGED_FIRST_TID + lane->cpu;
	struct packed_event packet = { PACKED_NET_QUEUE, .tid = tid, .first = tid,
				       .second = PACKET_BYTES };
	lane->written[caller][role] += MESSAGE_BYTES;
	add(lane, from, 60000, packet, span_of("eth0"));
	packet.type = PACKED_NET_TRANSMIT;
	add(lane, from, 1000, packet, span_of("eth0"));
	add_plain(lane, from, 1000, transfer(lane, PACKED_SOCKET_SEND, caller, role));
	add_plain(lane, from, 1000,
		  (struct packed_event){ PACKED_SWITCH,
					 .small = SLEEPING | OBJECT_SOCKET << SWITCH_KIND_SHIFT,
					 tid, (FORGED_READ_CALL + 1) << SWITCH_CALL_SHIFT,
					 .wide = map_pair(socket_of(lane, role), 3 + role) });
	struct packed_event softirq = { PACKED_SOFTIRQ_ENTRY, PACKED_IN_SOFTIRQ, .first = NET_RX };
	add_plain(lane, to, 30000, softirq);
	packet = (struct packed_event){ PACKED_NET_RECEIVE, PACKED_IN_SOFTIRQ, .first = 1,
					.second = PACKET_BYTES };
	add(lane, to, 1000, packet, span_of("eth0"));
	add_plain(lane, to, 1000, transfer(lane, PACKED_SOCKET_ARRIVAL, caller, !role));
	add_plain(lane, to, 1000,
		  (struct packed_event){ PACKED_WAKING, PACKED_IN_SOFTIRQ, .first = tid });
	softirq.type = PACKED_SOFTIRQ_EXIT;
	add_plain(lane, to, 1000, softirq);
	add_plain(lane, to, 1000, (struct packed_event){ PACKED_SWITCH, .first = tid });
	add_plain(lane, to, 1000, transfer(lane, PACKED_SOCKET_READ, caller, !role));
}

static void describe(struct lane *lane, uint32_t caller, enum role role)
{
	uint32_t own = host_in(lane, caller, role), other = host_in(lane, caller, !role);
	uint32_t ports[] = { [CALLER] = 40000 + lane->cpu, [CALLEE] = PORT };
	AUTO(free) char *text = text_format("10.0.%u.1 10.0.%u.1", own, other);
	struct span addresses = span_of(text);
	text[strcspn(text, " ")] = '\0';
	lane->written[caller][role] = chance(lane, UINT32_MAX);
	add(lane, own, 100,
	    (struct packed_event){ PACKED_SOCKET, .small = role == CALLEE ? SOCKET_IS_SERVER : 0,
				   .first = socket_of(lane, role),
				   .second = ports[!role] << 16 | ports[role] },
	    addresses);
}

static void run_lane(struct lane *lane, uint32_t first, uint64_t requests)
{
	uint32_t hosts = lane->host_count;
	for (uint32_t hop = 0; hop + 1 < hosts; hop++) {
		describe(lane, (first + hop) % hosts, CALLER);
		describe(lane, (first + hop) % hosts, CALLEE);
	}
	add_plain(lane, first, 1000,
		  (struct packed_event){ PACKED_WAKING, .first = FORGED_FIRST_TID + lane->cpu });
	add_plain(lane, first, 1000,
		  (struct packed_event){ PACKED_SWITCH, .first = FORGED_FIRST_TID + lane->cpu });
	while (requests--) {
		for (uint32_t hop = 0; hop + 1 < hosts; hop++)
			pass(lane, (first + hop) % hosts, CALLER);
		for (uint32_t hop = hosts - 1; hop--;)
			pass(lane, (first + hop) % hosts, CALLEE);
	}
}

uint64_t ring_forge(const char *folder, uint32_t hosts, uint32_t cpus, uint64_t events_a_host)
{
	assert(hosts > 1 && cpus > 0);
	raise_file_limit();
	mkdir(folder, 0700);
	AUTO(free) char *path = text_format("%s/" FORMAT_HOSTS_FILE, folder);
	AUTO(fclose) FILE *list = fopen(path, "we");
	if (!list)
		exit(error_report(error_from_errno("%s", path)));
	AUTO(free) struct forgery **forgeries = NEW_ARRAY(struct forgery *, hosts);
	for (uint32_t host = 0; host < hosts; host++) {
		AUTO(free) char *name = text_format("host%u", host);
		AUTO(free) char *subfolder = text_format("%s/%s", folder, name);
		fprintf(list, "%s\n", name);
		forgeries[host] = forgery_open_host(subfolder, cpus, name, own_ns(host, 0));
	}
	AUTO(free) void *written = memory_zeroed(hosts, 2 * sizeof(uint32_t));
	uint64_t requests = events_a_host * hosts / (hosts - 1) / EVENTS_A_CALL / cpus + 1;
	int64_t end_ns = 0;
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		struct lane lane = { forgeries, hosts, cpu, .noise = cpu + 1, .written = written };
		run_lane(&lane, cpu * hosts / cpus, requests);
		end_ns = GREATER(end_ns, lane.now_ns + MICROSECOND);
	}
	uint64_t events = 0;
	for (uint32_t host = 0; host < hosts; host++) {
		events += forgery_events(forgeries[host]);
		forgery_finish(forgeries[host], own_ns(host, end_ns));
	}
	return events;
}
