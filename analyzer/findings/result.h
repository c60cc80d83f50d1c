/* The answer, as data. report/words puts it into English. */
#pragma once

#include "analyzer/findings/counters.h"
#include "analyzer/findings/progress.h"
#include "analyzer/path/route.h"
#include "analyzer/predict/crew.h"
#include "analyzer/predict/gain.h"
#include "analyzer/waits/backlog.h"

enum verdict {
	VERDICT_LIMITED,
	VERDICT_SERIALISED,
	VERDICT_OUTSIDE,
	VERDICT_UNSATURATED,
	VERDICT_STOPPED,
	VERDICT_UNDECIDED,
};

/* Why a trace gets no answer at all. */
enum refusal {
	REFUSAL_NONE,
	REFUSAL_UNUSABLE, /* The timeline's trust says more. */
	REFUSAL_LOST,
	REFUSAL_FEW_EVENTS,
	REFUSAL_NO_WAKEUPS,
	REFUSAL_NOT_SEEN,
};

/* Where in the code. Each member is NULL if it is not known. */
struct location {
	const char *call;
	const frame_vector *frames;
	const struct frame *own_frame;
	const struct site *site;
};

/* How much of some waiting has a stack. */
struct evidence {
	int64_t sampled_ns, inferred_ns;
};

/* The waits of one edge at one place, or those that are left. */
struct wait {
	const struct edge *edge;
	uint64_t count, open_count;
	int64_t wait_ns, weight_ns;
	struct location where, waker;
	struct evidence evidence;
};

struct hot_function {
	const char *name;
	bool in_kernel;
	uint64_t samples;
	double share; /* Of its limit. */
};

/* One thing that the critical path is spent on. */
struct limit {
	struct item item;
	const struct activity *wait; /* The one with most of its time; NULL if it is no wait. */
	const char *cause;           /* A name from the table, or NULL. */
	int64_t time_ns, waited_ns;
	double share;
	uint64_t count; /* Waits on the path. */
	uint64_t calls; /* In the whole window; 0 if they are not counted. */
	double calls_a_wait;
	double wait_rate, call_rate;  /* A second, on the path or off it; 0 if unknown. */
	struct prediction prediction; /* If it took half the time. */
	struct location where;
	struct evidence evidence;
	VECTOR(struct hot_function) hot; /* Hottest first. */
	/* The innermost function of the program that holds most of the CPU time, and its callers.
	 */
	frame_vector focus;
	double focus_share;
	bool focus_has_callee;  /* Most of that is in the library's frame before its first. */
	int64_t per_request_ns; /* Its group's CPU time, if it is that and the group serves; or 0.
				 */
};

typedef VECTOR(struct limit) limit_vector;

/* That is no time of the program's: it has answered, and nothing new has come. */
static inline bool limit_awaits_clients(const struct limit *limit)
{
	return limit->wait && limit->wait->kind == WAIT_EXTERNAL &&
	       limit->wait->trigger == TRIGGER_REQUEST;
}

/* Of its calls where they can be counted, and otherwise of its waits. */
static inline double limit_rate(const struct limit *limit)
{
	return limit->call_rate ?: limit->wait_rate;
}

/* The mean time of what limit_rate counts. */
static inline int64_t limit_each_ns(const struct limit *limit)
{
	double waits_each = limit->call_rate ? limit->wait_rate / limit->call_rate : 1;
	return (int64_t)(RATIO(limit->time_ns, limit->count) * waits_each);
}

struct count {
	uint32_t vertex;
	enum counter counter;
	struct counter_total total;
};

/* A group that takes turns. */
struct queue {
	const struct activity *wait; /* The one with most of the time; NULL if there is no queue. */
	double waiting, size;        /* Threads, on average. */
	bool holds_requests;         /* So its threads are not idle. */
	struct location where;
};

/* What goes on while threads wait for a lock. */
struct holding {
	const struct limit *limit;
	uint32_t holder; /* The group that has the lock then. */
};

/* Where a runtime's tasks wait, and where those are that they wait for. */
struct tasks {
	struct backlog backlog;
	uint32_t vertex; /* The busiest group of their process. */
	struct location waiting, serving, other;
	bool is_limit; /* Their queue is what holds the flow up. */
};

/* Whether the leading sleep sets the pace of the work or holds it up. */
struct pacing {
	const struct limit *sleep; /* NULL if none leads. */
	bool paces, is_certain;
	bool is_unprompted; /* Its thread hardly waits for anyone, as a ticker. */
};

/* What a thread that has stopped waits for. Up to SNAG_POOL, an idle program is in none of these.
 */
enum snag {
	SNAG_NONE,
	SNAG_LOCK,
	SNAG_SUSPENDED, /* By a signal, a debugger or the freezer. */
	SNAG_FULL,      /* Room in a pipe, a socket or a terminal. */
	SNAG_UNREAD,    /* The answer to a request that the server has not read. */
	SNAG_QUEUE,     /* A task's turn at a channel or a pool. */
	SNAG_POOL,      /* Within one of a pool's tasks, the result of another. */
	SNAG_ANSWER,
	SNAG_JOIN,
	SNAG_CHILD,
};

/* A thread whose last wait never ended, or one that such a thread waits for. */
struct stuck {
	uint32_t thread, group;         /* For tasks: NO_INDEX, and the group of their process. */
	const struct task_sample *task; /* Or NULL. */
	enum snag snag;
	struct blocker blocker;
	int64_t blocker_ns;        /* When that was last seen. */
	const struct far_end *far; /* If it waits for another machine; or NULL. */
	uint32_t holder, next; /* The thread that it waits for, and its place here; or NO_INDEX. */
	bool is_presumed;      /* That is one of several, or was inferred. */
	bool is_stuck;         /* Otherwise it may merely be idle, or slow. */
	bool in_cycle;
	bool is_outpaced; /* Its wait leads to a thread on another host that is at work. */
	bool is_moving;   /* It has not stopped, and the rest tells where it was last. */
	bool began_unseen;
	bool has_ended; /* Only a stall at a full socket to another host is listed even so. */
	struct interval time;
	const struct activity *wait; /* NULL for tasks, and for a thread that runs. */
	uint32_t stack;
	struct site site; /* With the very lock or file of this wait. */
};

typedef VECTOR(struct stuck) stuck_vector;

static inline struct stuck stuck_start(uint32_t thread, uint32_t group)
{
	return (struct stuck){ thread,
			       group,
			       .holder = NO_INDEX,
			       .next = NO_INDEX,
			       .stack = NO_INDEX,
			       .site = { .user_stack = NO_INDEX } };
}

static inline size_t stuck_count(const struct stuck *stuck)
{
	return stuck->task ? stuck->task->count : 1;
}

/* Waiting longer would not help. */
static inline bool stuck_is_hopeless(const struct stuck *stuck)
{
	return stuck->in_cycle || stuck->snag == SNAG_SUSPENDED ||
	       stuck->blocker.kind == BLOCKER_ABANDONED;
}

/* With any verdict but VERDICT_STOPPED, it has only callers that may be hung or idle. */
struct stop {
	stuck_vector stuck;    /* The most telling first, each followed by whoever it waits for. */
	size_t threads, tasks; /* Those of the finding's members. */
	size_t locked, locks;
	const struct unread_connections *unread; /* Or NULL. */
};

/* A group and its share of something; the group is NO_INDEX if there is none. */
struct suspect {
	uint32_t vertex;
	double share;
};

enum fix_kind {
	FIX_SHORTEN,
	FIX_MORE_WORKERS,
	FIX_NARROW_LOCK,
	FIX_SETTING,
};

/* What stands behind a cause. A member that is not known is NULL, NO_INDEX or 0. */
struct grounds {
	const struct tcp_stall *stall;
	uint32_t
		other; /* The group whose data TCP held back, that is started, or that is called. */
	uint32_t opener;                     /* Of connections. */
	const struct cgroup *quota;          /* As the kernel told it. */
	const struct recorded_limit *cgroup; /* As the recorder read it. */
	struct span line;                    /* Of that, for an I/O limit. */
	double per_second, per_request;      /* Starts, connections or calls. */
	double lifetime_requests;            /* The most that a worker answered before it exited. */
	double idle_cpus;                    /* That it may not use. */
	double reread_share;                 /* Of its requests to the disk. */
	bool starts_threads, serves_connections, syncs;
	struct location allocating; /* The code that most often sets the collector off. */
	struct location busiest;    /* Where no sample shows that: the code that runs most. */
	double tls_share;           /* Of the path, in handshakes. */
};

/* A change that a person can make. */
struct fix {
	enum fix_kind kind;
	uint32_t vertex;
	const struct limit *limit; /* The largest that it eases. */
	const char *cause;         /* Or NULL. */
	double share;              /* Of the path, that it eases. */
	struct location where;
	struct grounds grounds;
	double workers_before, workers; /* For FIX_MORE_WORKERS. */
	bool deepens_pipeline;          /* Only their ratio then counts calls. */

	enum withheld withheld;
	struct estimate estimate; /* Within the phase. */
	double gain;              /* Over the whole run. */
};

/* The requests that the outermost server of a flow answers. */
struct service_rate {
	uint32_t vertex;
	double per_second; /* 0 if unknown. */
	double calls_each; /* To the program that holds the first limit, if that is another. */
	double held;       /* Those that it has, and neither works on nor has passed on. */
};

struct finding {
	enum verdict verdict;
	struct interval span;
	uint32_t phase, phases;   /* Counted from 1. */
	index_vector members;     /* The flow's vertices. */
	index_vector victims;     /* Those that only wait for the rest, longest first. */
	limit_vector limits;      /* Best first. */
	VECTOR(struct fix) fixes; /* Best first. */
	const struct fix
		*lead; /* The one that says more of the cause than the first limit; or NULL. */
	struct crew crew;
	struct holding holding; /* For a crew with a shortage. */
	index_vector chain;     /* Each of these vertices waits for the next. */
	struct service_rate service;
	struct queue queue;
	struct tasks tasks;
	struct location caller; /* Where the target calls the program that has the first limit. */
	struct pacing pacing;
	struct stop stop;
	struct suspect falsely_woken; /* With the share of its wake-ups. */
	struct suspect neighbour;     /* A stranger, with its share of the first limit's device. */

	index_vector knot; /* Vertices, in the order of its cycle where it is one. */
	bool knot_is_sink, knot_is_cycle;
	bool knot_disagrees;       /* It holds nothing that the path points to. */
	index_vector edges;        /* Within the knot or into the sink, best first. */
	VECTOR(struct wait) waits; /* The same by place. */

	int64_t waited_ns;             /* In those waits, and in the limits that are waits. */
	struct evidence evidence;      /* For that time. */
	struct progress_rate progress; /* Its most frequent progress point; no name if none. */
	VECTOR(struct count) counts;   /* For the groups that limit it. */
	bool is_asked;
	struct prediction asked; /* For --what-if. */
	bool is_staffed;
	struct fix staffed; /* For --what-if-workers and --what-if-unlocked. */
	struct route route; /* Empty unless asked for. */
};

typedef VECTOR(struct finding) finding_vector;

/* Where a group that was set aside does most of its waiting. */
struct idler {
	const struct activity *wait;
	struct location where;
};

struct result {
	const struct graph *graph;
	enum refusal refusal;
	bool is_everything;      /* Nobody in particular was named. */
	bool *in_scope;          /* For each vertex. */
	finding_vector findings; /* Best first; never empty. */
	size_t flow_count;       /* How many flows they are of. */
	rate_vector progress;    /* Of the whole scope and window. */
	struct services *services;

	index_vector idle;           /* Vertices in scope that are in no finding. */
	VECTOR(struct idler) idlers; /* A few of those that have a stack. */
	size_t more_idlers;
	uint64_t idle_threads;
	int64_t idle_wait_ns;
};

struct result_options {
	double drop_below, refine_up_to; /* For knots, as fractions of the observed time. */
	change_vector changes;
	struct staffing staffing;
	enum route_detail route;
};

/* The graph must outlive the result. */
struct error *result_make(const struct graph *graph, const struct selection *selection,
			  const struct result_options *options, struct result **result_out)
	MUST_CHECK;
void result_free(struct result *result);
DEFINE_AUTO(struct result, result_free)

/* Of the CPU time that the host asked for; 0 unless it is enough to mislead. */
double result_stolen_share(const struct timeline *timeline, const struct host *host);

/* The site may be NULL, and the stack NO_INDEX. */
struct location location_of(const struct graph *graph, const struct site *site, uint32_t stack);
struct location location_of_wait(const struct graph *graph, const struct activity *wait);
struct location location_of_stuck(const struct graph *graph, const struct stuck *stuck);
