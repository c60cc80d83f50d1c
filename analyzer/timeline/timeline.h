/*
 * Who each thread is, what state it was in, and who really ended each of its
 * waits. The kernel's quirks stop here. Everything is clipped to one window.
 */
#pragma once

#include "analyzer/input/input.h"
#include "analyzer/policy/policy.h"
#include "analyzer/timeline/host.h"
#include "analyzer/timeline/track.h"
#include "common/units.h"

/* Whatever can end a wait. */
enum kind {
	KIND_THREADS,
	KIND_DISK,
	KIND_NETWORK,
	KIND_TIMER,
	KIND_INTERRUPT,
	KIND_UNKNOWN,
	KIND_COUNT,
};

/* An actor is the index of a thread or of a source, with the lowest bit telling which. */
enum {
	ACTOR_UNKNOWN = 0,
	ACTOR_TIMER = 2
};

static inline uint32_t actor_of_thread(uint32_t thread)
{
	return thread << 1 | 1;
}

static inline uint32_t actor_of_source(uint32_t source)
{
	return source << 1;
}

static inline bool actor_is_thread(uint32_t actor)
{
	return actor & 1;
}

static inline uint32_t actor_index(uint32_t actor)
{
	return actor >> 1;
}

struct process {
	int32_t pid;
	uint32_t leader; /* The thread that names it. */
	uint32_t parent; /* A process, or NO_INDEX. */
	uint64_t lost_marks;
	uint32_t most_calls; /* On sockets, that awaited their answers at one time. */
};

struct named_scope {
	int64_t start_ns, end_ns;
	const char *name;
};

struct progress_point {
	int64_t time_ns;
	const char *name;
	uint32_t thread;
};

struct interval {
	int64_t start_ns, end_ns;
};

typedef VECTOR(struct interval) interval_vector;

static inline int64_t interval_ns(struct interval interval)
{
	return interval.end_ns - interval.start_ns;
}

static inline int64_t interval_overlap(struct interval interval, int64_t start_ns, int64_t end_ns)
{
	return GREATER(LESSER(end_ns, interval.end_ns) - GREATER(start_ns, interval.start_ns), 0);
}

/* Sorts them, and makes one of any that meet. */
void intervals_unite(interval_vector *intervals);

/* Where one thread waits, as the kernel told it: only with FACT_CALLS. */
struct spot {
	uint32_t thread;
	uint32_t key;  /* Of its stack, or 0. */
	int32_t call;  /* The system call's number, or -1. */
	uint16_t kind; /* An enum object_kind. */
	uint16_t is_uninterruptible;
	uint64_t object; /* The address of a futex, or the number of a file; or 0. */

	uint64_t count; /* Of the waits within the window. */
	int64_t wait_ns;
};

/* What came on a socket and ended a wait. */
enum trigger {
	TRIGGER_UNKNOWN,
	TRIGGER_REQUEST, /* On a socket that listens, or was accepted. */
	TRIGGER_REPLY,   /* On one that the waiter's side had opened. */
	/* From here on, it had been held back until one of TCP's timers ran out. */
	TRIGGER_DELAYED_ACK,
	TRIGGER_RETRANSMIT,
	TRIGGER_ACCEPT_QUEUE,
	TRIGGER_WINDOW_PROBE,
};

/* The requests that one thread took from sockets, and the calls that it made on others. */
struct traffic {
	uint64_t requests, calls;
	uint64_t connections, kept_connections; /* That it made a call on, and made several. */
	uint64_t returns;              /* To a connection, after it had read from another. */
	int64_t unread_ns, serving_ns; /* From arrival to read, and from there to the answer. */
	int64_t calling_ns;            /* From a send to the read of its answer. */
	struct interval active;
	uint64_t interleavings; /* Requests that it read before answering the one before. */
	uint64_t piled_requests, piled_calls; /* With another under way on the same connection. */
};

/*
 * A message that its reader needed next, and did not wait for only because it came late itself.
 * A call to another host is also one from the caller to itself, which takes a round trip.
 */
struct pickup {
	int64_t sent_ns, arrived_ns, read_ns;
	uint32_t reader;
	uint32_t sender;   /* Until hosts are joined, NO_INDEX for one on another. */
	uint32_t socket;   /* The reader's, as the events name it. */
	uint16_t far_host; /* At the other end of the connection. */
	bool is_request;
};

/* From the arrival of its first byte to the sending of its last; or between two marks. */
struct request {
	int64_t arrived_ns, read_ns, answered_ns;
	union {
		uint64_t id; /* If it is marked. */
		struct {
			uint32_t connection;
			uint32_t callee; /* The one whose answer its sender read last, or NO_INDEX.
					  */
		};
	};
	uint32_t reader;
	uint32_t sender : 31, is_on_socket : 1;
};

static inline int64_t request_ns(const struct request *request)
{
	return request->answered_ns - request->arrived_ns;
}

/* Where one program takes requests: a TCP port, a Unix socket's path, or with neither, marks. */
struct endpoint {
	const char *program, *path;
	int32_t port;       /* Or -1. */
	uint32_t reader;    /* The latest thread to take one. */
	uint64_t unmatched; /* Requests that could not be told apart from their neighbours. */
	int64_t longest_unmatched_ns; /* Of those that shared a connection. */
	uint64_t unread; /* That came after its last answer, and still lay there at the end. */
	int64_t unread_from_ns;
	VECTOR(struct request) requests; /* In no order. */
};

static inline bool endpoint_is_marked(const struct endpoint *endpoint)
{
	return endpoint->port < 0 && !endpoint->path;
}

/* What is known of the connections on which one of TCP's timers kept a thread waiting. */
struct tcp_stall {
	uint32_t thread;
	enum trigger trigger;
	uint32_t sender;       /* The thread at the other end, or NO_INDEX. */
	int64_t port, backlog; /* The server's, and the most that its queue may hold; or -1. */
};

/* Damaged input can make cgroups each other's parents. */
enum {
	MOST_CGROUP_DEPTH = 16
};

/* One of the CPU controller's. */
struct cgroup {
	const char *name;
	uint32_t parent; /* Or NO_INDEX. */
	int64_t quota_us, period_us;
	VECTOR(int64_t) refills; /* When a quota that had run out was renewed, in time order. */
};

enum {
	MOST_SPOTS = (1 << 27) - 1
};

/* Zeroed, nothing is known. */
struct wait_facts {
	uint32_t spot_ordinal : 27; /* Its index plus 1. */
	uint32_t trigger : 3;
	uint32_t begins_call : 1;
	uint32_t continues_call : 1; /* That of the wait before. */
};

/* How often a thread had to free memory itself, and what was short of it. */
struct reclaims {
	uint32_t for_machine, for_cgroup;
};

/* One life: a reused tid is another thread. */
struct thread {
	int32_t tid;
	uint32_t host;
	const char *name;          /* Its last. */
	uint32_t process, creator; /* Each NO_INDEX if unknown. */
	bool born, died;           /* We saw it happen. */
	bool in_kernel, is_recorder;
	int64_t killed_ns;  /* All that it did after this was die of a signal; or INT64_MAX. */
	uint32_t killer;    /* The actor that woke it to die, if it was waiting. */
	struct track track; /* Empty if it lived outside the window. */
	/* For the waits of its track, up to the last of which any are known. */
	VECTOR(struct wait_facts) wait_facts;

	int64_t state_ns[STATE_COUNT];
	int64_t interrupt_ns;       /* The part of its running that was interrupts. */
	uint64_t waits[KIND_COUNT]; /* By what ended them. */
	int64_t wait_ns[KIND_COUNT];
	uint64_t wakes;                                 /* Of other threads. */
	uint64_t marks, progress_points, false_wakings; /* From whywait.h. */
	VECTOR(struct named_scope) scopes;              /* In time order. */
	struct traffic *traffic;                        /* Or NULL. */
	struct flights *flights;                        /* Or NULL. */
	uint32_t cgroup_ordinal;                        /* The index of its latest, plus 1. */
	struct reclaims reclaims;
};

/* A waker that is no thread. The figures are for disks and interfaces. */
struct source {
	enum kind kind;
	const char *name, *label; /* The label has the host too, if there are several. */
	uint32_t host;            /* NO_INDEX for a wire, and for what all hosts have alike. */
	const struct wire *wire;  /* Or NULL. */
	uint32_t like_ordinal; /* Plus 1: the source that stands for those of a whole tier; or 0. */
	uint64_t operations, bytes; /* Requests completed, or packets sent. */
	int64_t busy_ns;
	int64_t in_flight_ns;   /* Summed over requests. */
	double bits_per_second; /* A link's capacity, or 0 if unknown. */
	int64_t backlog_ns;     /* How long packets queued for a link. */
	interval_vector busy;   /* When a disk or a wire was, in time order; not clipped. */
};

/* What was given to a disk from start_ns on, within BATCH_NS. */
struct batch {
	int64_t start_ns;
	uint64_t bytes;
};

#define BATCH_NS (5 * MILLISECOND)

/* The work that one thread gave one device. */
struct work {
	uint32_t source, thread;
	uint64_t operations, bytes;
	uint64_t rereads;             /* Of blocks that the trace shows being read before. */
	VECTOR(struct batch) batches; /* For a disk, in time order. */
};

struct link_speed {
	char *interface;
	double bits_per_second;
};

struct timeline_options {
	const struct policy *policy;
	int64_t from_ns, to_ns;
	VECTOR(struct link_speed) link_speeds;
	/* Its name, if it is to be joined: then the receipts are kept, and which socket each
	 * connection is. */
	const char *host;
	const interval_vector *gaps; /* To leave out as if unseen, in time order; or NULL. */
	void (*on_progress)(void *observer, int64_t reached_ns); /* Or NULL. */
	void *observer;
};

struct timeline {
	const struct input_facts *facts;
	const struct policy *policy;
	struct trust trust; /* Of the whole input, whatever the window. */
	int64_t from_ns, to_ns;
	int64_t observed_ns; /* The window, less pauses and losses. */
	int64_t lost_ns;
	int64_t cpu_busy_ns;   /* Summed over CPUs. */
	bool saw_sched_waking; /* Otherwise wakers come from sched_wakeup, which may run elsewhere.
				*/

	VECTOR(struct host) hosts;
	VECTOR(struct tier) tiers;
	VECTOR(struct wire) wires;
	struct map wire_by_hosts;      /* The lower comes first. */
	VECTOR(struct thread) threads; /* In order of first sight. */
	VECTOR(struct process) processes;
	VECTOR(struct source) sources;
	VECTOR(struct work) work;
	VECTOR(struct track) cpus;
	VECTOR(struct spot) spots;
	VECTOR(struct tcp_stall) tcp_stalls;
	VECTOR(struct endpoint) endpoints;
	VECTOR(const struct request *) calls; /* Long ones to callees, by connection and time. */
	VECTOR(struct pickup) pickups;        /* In the order of their sending. */
	VECTOR(struct cgroup) cgroups;
	struct map path_by_file; /* Numbers within names. */
	VECTOR(struct progress_point) progress;
	VECTOR(struct interval) observed; /* Between pauses and losses; not clipped. */
	VECTOR(struct peer) peers;
	/* The next four are only for joining. */
	VECTOR(struct receipt) receipts;
	index_vector socket_of_connection;
	VECTOR(struct overflow) overflows;
	struct map overflow_by_socket;
	struct names names;
};

/* Reads the input to its end. It must outlive the timeline. */
struct error *timeline_build(struct input *input, const struct timeline_options *options,
			     struct timeline **timeline_out) MUST_CHECK;
void timeline_free(struct timeline *timeline);
DEFINE_AUTO(struct timeline, timeline_free)

/* Works out the sums of each thread and spot from the tracks. */
void timeline_add_up(struct timeline *timeline);
/* Lists the host in the tier that it names, with its CPUs. */
void timeline_add_to_tier(struct timeline *timeline, uint32_t number);
/* Sorts the calls, once all are listed. */
void timeline_sort_calls(struct timeline *timeline);
void timeline_sort_pickups(struct timeline *timeline);

int64_t timeline_observed_within(const struct timeline *timeline, int64_t from_ns, int64_t to_ns);
/* The name of the scope that the thread was in, or NULL. */
const char *thread_scope_at(const struct thread *thread, int64_t time_ns);

/* The cursor stands on a wait of the thread. */
static inline struct wait_facts thread_wait_facts(const struct thread *thread,
						  const struct cursor *cursor)
{
	return cursor->waits_before < thread->wait_facts.count
		       ? thread->wait_facts.items[cursor->waits_before]
		       : (struct wait_facts){ 0 };
}

/*
 * The innermost of the thread's cgroups whose quota ran out and was renewed within the period, or
 * NULL. *until_ns_out is then the last such time.
 */
const struct cgroup *timeline_throttler(const struct timeline *timeline,
					const struct thread *thread, struct interval period,
					int64_t *until_ns_out);

/* The long request to another program that a socket's request was waiting for; or NULL. */
const struct request *timeline_call_within(const struct timeline *timeline,
					   const struct request *request);

/* NULL unless the spot is at a file whose path is known. */
const char *timeline_path_of(const struct timeline *timeline, const struct spot *spot);

static inline enum kind timeline_kind_of(const struct timeline *timeline, uint32_t actor)
{
	return actor_is_thread(actor) ? KIND_THREADS
				      : timeline->sources.items[actor_index(actor)].kind;
}

static inline bool timeline_is_joined(const struct timeline *timeline)
{
	return timeline->hosts.count > 1;
}

static inline const struct host *timeline_host_of(const struct timeline *timeline,
						  const struct thread *thread)
{
	return &timeline->hosts.items[thread->host];
}

/* "db:postgres" where there are several hosts, and otherwise the name. The caller frees it. */
char *timeline_name_on(const struct timeline *timeline, uint32_t host, const char *name);
/* The same with the host's tier: "app*:gunicorn". */
char *timeline_name_in_tier(const struct timeline *timeline, uint32_t host, const char *name);
/* What follows "HOST:" in a word of the user's; NULL unless that names the host, or its tier. */
const char *timeline_word_for(const struct timeline *timeline, uint32_t host, const char *word);

static inline const struct tier *timeline_tier_of(const struct timeline *timeline, uint32_t host)
{
	return &timeline->tiers.items[timeline->hosts.items[host].tier];
}

/* NULL if they exchanged nothing. */
static inline const struct wire *timeline_wire_between(const struct timeline *timeline, uint32_t a,
						       uint32_t b)
{
	uint32_t index = map_get(&timeline->wire_by_hosts, map_pair(LESSER(a, b), GREATER(a, b)));
	return index == NO_INDEX ? NULL : &timeline->wires.items[index];
}

/* The message from another host that ended the cursor's wait, or NULL. */
static inline const struct flight *thread_flight(const struct thread *thread,
						 const struct cursor *cursor)
{
	if (!thread->flights)
		return NULL;
	const struct flight *all = thread->flights->received.items;
	size_t count = thread->flights->received.count,
	       at = FIRST_WHERE(i, 0, count, all[i].wait >= cursor->waits_before);
	return at < count && all[at].wait == cursor->waits_before ? &all[at] : NULL;
}

/* The name of the thread's process, or NULL if that is unknown. */
static inline const char *timeline_program_of(const struct timeline *timeline,
					      const struct thread *thread)
{
	if (thread->process == NO_INDEX)
		return NULL;
	return timeline->threads.items[timeline->processes.items[thread->process].leader].name;
}

/* -1 if unknown. */
static inline int32_t timeline_pid_of(const struct timeline *timeline, const struct thread *thread)
{
	return thread->process == NO_INDEX ? -1 : timeline->processes.items[thread->process].pid;
}

static inline bool timeline_saturates(const struct timeline *timeline, const struct source *device)
{
	return RATIO(device->busy_ns, timeline->observed_ns) >= timeline->policy->saturated_share;
}

/* Its life, as far as its state is known. */
static inline int64_t thread_observed_ns(const struct thread *thread)
{
	return thread->track.end_ns - thread->track.start_ns - thread->state_ns[STATE_UNKNOWN];
}
