/* How far a flow's throughput could rise before each thing that it uses is full. */
#pragma once

#include "analyzer/path/census.h"

enum wall {
	WALL_NONE,
	WALL_CPUS,
	WALL_ONE_CPU, /* The vertex is one thread, or its runtime lets one run at a time. */
	WALL_GROUP,   /* All of the vertex's threads are then taken. */
	WALL_DEVICE,
	WALL_LOCK,     /* One that the vertex waits for. */
	WALL_CALLERS,  /* Every request that the callers make at a time is then being served. */
	WALL_QUOTA,    /* The CPU quota of the vertex's cgroup. */
	WALL_AFFINITY, /* The CPUs that the vertex is confined to. */
};

/* What a change does away with. */
struct relief {
	uint32_t grown;       /* The group that gets more done at a time, or NO_INDEX. */
	bool adds_threads;    /* To it, or processes. */
	bool makes_processes; /* Of its threads. */
	bool unlocks;         /* Its own waits for its turn are no wall. */
	const char *cause;    /* Of waits that go; or NULL. */
	uint32_t device;      /* One that is no longer needed, or NO_INDEX. */
	double cpus;          /* Work that goes. */
	index_vector eased;   /* The groups whose time goes. What is left of it is on the path. */
};

struct room {
	double gain, at_most; /* Both may be infinite. */
	enum wall wall;
	uint32_t vertex;
	bool is_untested; /* It calls something that was never pushed, and may have less. */
	const struct source
		*busy_disk; /* One such, which is busy with one request at a time; or NULL. */
};

struct room room_find(const struct census *census, const struct relief *relief);
/* Brings the wall nearer, if this one comes first. */
void room_narrow(struct room *room, double gain, enum wall wall, uint32_t vertex);
/* Lists the members that work on the group's calls, directly or not. */
void room_list_callees(const struct census *census, uint32_t group, index_vector *callees);
/* How many threads are in that use, of the members that are confined to the same CPUs. */
double room_confined_with(const struct census *census, uint32_t group, enum use use);
bool room_is_pushed(const struct timeline *timeline, const struct source *device);
