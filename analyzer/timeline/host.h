/* The machines of a timeline, and what passes between them. */
#pragma once

#include "analyzer/timeline/clock.h"
#include "analyzer/timeline/trust.h"
#include "common/units.h"

struct host {
	const char *name; /* NULL only for a lone input that does not say. */
	const struct input_facts *facts;
	struct clock clock;
	uint32_t tier;
	uint32_t first_cpu, end_cpu; /* Among the timeline's tracks. */

	/* Its own part of the timeline's figures. */
	struct trust trust;
	int64_t observed_ns, lost_ns, cpu_busy_ns;
	int64_t withheld_ns; /* Of the window: what it did not see, and the others left out too. */
	bool saw_sched_waking;
	struct names
		names; /* Of a joined host. So only the hosts of a tier have a program in common. */
};

/* Hosts that do the same work, and do it alike. Most tiers have one. */
struct tier {
	const char *name; /* "app*", or that of its one host. */
	index_vector hosts;
	uint32_t cpus;
	double busy_cpus;
};

/* The network between two hosts. Each figure for one way is by the host that sends. */
struct wire {
	uint32_t source, hosts[2];
	int64_t least_round_trip_ns; /* Of all packets, also those that woke nobody. */
	uint64_t flights[2];
	int64_t carrying_ns[2]; /* In which a long message trickled in, or a writer waited. */
	int64_t flight_ns[2], least_ns[2]; /* Only the sum of both ways is free of clock error. */
};

/* A message from another host that ended a wait. That wait's waker is its sender. */
struct flight {
	int64_t sent_ns, arrived_ns;
	int64_t asked_ns;      /* When the waiter sent the call that this begins to answer; or 0. */
	uint32_t waiter, wait; /* The wait is counted along the waiter's track. */
	uint32_t wire, sender;
};

/* Those of one thread. */
struct flights {
	VECTOR(struct flight) received;     /* In the order of its waits. */
	VECTOR(const struct flight *) sent; /* In time order. */
};

/* The waits at one spot that packets from an address ended, where no recording has the sender. */
struct peer {
	uint32_t spot;
	const char *address;
	int32_t port; /* 0 for a client, whose port means nothing. */
	int64_t wait_ns;
};

/* A waking by a packet from another machine, which only that one's recording can explain. */
struct receipt {
	int64_t woken_ns, asked_ns;
	uint32_t socket; /* As the events name it. */
	uint32_t thread;
	uint32_t peer;         /* Or NO_INDEX. */
	bool is_first_call;    /* On its connection. */
	bool is_at_own_socket; /* No arrival was seen, so the socket is the one that it waits at. */
};

/* A listener whose queue had lately been full, when it took a connection. */
struct overflow {
	int64_t port, backlog;
};

/* Which way a message from that host goes. */
static inline int wire_side_of(const struct wire *wire, uint32_t host)
{
	return wire->hosts[1] == host;
}

/* The mean, or 0 unless messages ended waits on both sides. */
static inline int64_t wire_round_trip_ns(const struct wire *wire)
{
	return wire->flights[0] && wire->flights[1]
		       ? wire->flight_ns[0] / (int64_t)wire->flights[0] +
				 wire->flight_ns[1] / (int64_t)wire->flights[1]
		       : 0;
}

/* The timeline's time for one that is as the host recorded it. */
static inline int64_t host_time_of_stamp(const struct host *host, int64_t stamp_ns)
{
	return clock_to_shared(&host->clock, stamp_ns - host->facts->origin_ns);
}
