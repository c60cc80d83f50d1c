/* Ties each sample to the wait, or the run, that it was taken in. */
#pragma once

#include "analyzer/symbols/samples.h"
#include "analyzer/timeline/lives.h"
#include "analyzer/waits/causes.h"

/* A place in a program where threads block. */
struct site {
	uint32_t user_stack; /* NO_INDEX for a thread that has none. */
	const char *call;    /* Or NULL. */
	uint64_t futex;      /* 0 if there is none, or there are too many to name. */
	const char *symbol;  /* The global at that address, or NULL. */
	const char *file;    /* What nearly all of its samples worked on, or NULL. */
};

/* What a system call works on. Equal texts are equal pointers. */
struct wait_object {
	uint64_t futex;
	const char *symbol, *file;
};

/* What is known of the other end of a connection to another machine. */
struct far_end {
	const struct recorded_connection *own;
	struct peer peer;   /* That end, as an unrecorded machine. */
	uint32_t host;      /* NO_INDEX unless exactly one recording has it. */
	bool is_translated; /* Only some of its addresses and ports agree, as behind a NAT. */
	bool is_unaccepted;
	bool is_drained; /* Nothing lies unread there, so a writer is not waiting for its reader. */
};

/* A wait of which we have the waiter's stack, or the waker's. */
struct wait_sample {
	struct segment wait;
	uint32_t thread; /* The waiter. */
	uint32_t stack;
	uint32_t site;               /* Only with a waiter's stack. */
	const struct sample *sample; /* NULL if the stack is that of its key. */
	uint32_t spot, visit;        /* Likewise; the first may be NO_INDEX. */
	struct wait_object object;
	struct blocker blocker;    /* By its latest sample that has one. */
	int64_t blocker_ns;        /* When that was taken. */
	uint32_t holder;           /* That thread, or that process's first; or NO_INDEX. */
	const struct far_end *far; /* Or NULL. */
};

/* A long wait for another host to read, which no message from there explains. */
static inline bool wait_sample_is_stall(const struct timeline *timeline,
					const struct wait_sample *seen)
{
	bool lasts = seen->wait.flags & SEGMENT_OPEN_END ||
		     (seen->blocker.kind == BLOCKER_READER && !actor_is_thread(seen->wait.other));
	return seen->far && seen->holder != NO_INDEX && seen->blocker.kind != BLOCKER_ANSWER &&
	       lasts &&
	       RATIO(segment_ns(&seen->wait), timeline->to_ns - timeline->from_ns) >=
		       timeline->policy->stopped_share;
}

/* One thread's waits with one stack and object: all at a spot, or else one that was sampled. */
struct visit {
	uint32_t thread, stack, site;
	uint64_t count;
	int64_t wait_ns;
	struct wait_object object;
	bool is_uninterruptible;
	bool has_exceptions; /* A wait at its spot was polled, and had another stack. */
};

typedef VECTOR(struct wait_sample) wait_sample_vector;

/* A sample of a running thread. */
struct cpu_sample {
	int64_t time_ns;
	uint32_t thread, stack;
};

/* The frames that an interpreter had for a thread, in a dump that fell within one segment. */
struct interpreted_sample {
	uint32_t thread, stack;
	int64_t time_ns;
	bool is_waiting; /* Otherwise it was at work. */
};

/* One thread's part of an array. */
struct range {
	uint32_t first, end;
};

static inline void range_extend(struct range *range, uint32_t index)
{
	if (!range->end)
		range->first = index;
	range->end = index + 1;
}

/* Connections that a process left waiting, up to the recorder's last look within the window. */
struct unread_connections {
	uint32_t process, count;
	int32_t port; /* 0 for a Unix socket. */
	struct interval time;
};

struct sample_index {
	const struct timeline *timeline;
	const struct samples *samples;
	struct causes *causes;
	VECTOR(struct site) sites;
	wait_sample_vector waiters, wakers; /* Waiters stand by thread, then by time. */
	VECTOR(struct cpu_sample) running;  /* Likewise. Those within interrupts are left out. */
	VECTOR(struct visit) visits;        /* By thread. */
	struct range *waiters_of, *running_of, *visits_of; /* For each thread. */
	/* For each spot; NO_INDEX unless all samples of its key have the same stack. */
	uint32_t *visit_of_spot;
	struct names paths;
	uint32_t
		*hints; /* Where the latest search ended: for each thread's runs, then for waits. */
	const char **command_of; /* For each process: its latest command line, or NULL. */
	/* For each dump and each of their tasks. Either may be NO_INDEX. */
	uint32_t *process_of_dump, *thread_of_task;
	VECTOR(struct interpreted_sample) interpreted; /* By thread, then by time. */
	VECTOR(struct unread_connections) unread;
	VECTOR(struct far_end) far_ends;
	struct map limits_of; /* For a process: the first of its latest among the samples file's. */
};

/* The arguments must outlive the index. */
struct sample_index *sample_index_make(const struct timeline *timeline,
				       const struct samples *samples, struct causes *causes);
void sample_index_free(struct sample_index *index);

/* NULL unless that very wait was sampled. */
const struct wait_sample *sample_index_find(const struct sample_index *index, uint32_t thread,
					    const struct segment *wait);
/* The thread's CPU samples after start_ns, up to end_ns. */
struct range sample_index_running(const struct sample_index *index, uint32_t thread,
				  int64_t start_ns, int64_t end_ns);
/* The thread of the process that had Python's GIL in the dump nearest that time; or NO_INDEX. */
uint32_t sample_index_gil_holder(const struct sample_index *index, uint32_t process,
				 int64_t time_ns);
struct recorded_limits {
	const struct recorded_limit *items;
	size_t count;
};

/* Those on the process, or else on the one that started it. Of each setting, the innermost first.
 */
struct recorded_limits sample_index_limits(const struct sample_index *index, uint32_t process);
/* For this folder: what each key means, by its number. NO_INDEX for one seen with two stacks. */
struct map visits_stacks_by_key(const struct samples *samples);
/* For this folder: lists the interpreted samples, and gives the CPU samples their frames. */
void interpreted_fill(struct sample_index *index);
/* For this folder: follows waits for other machines, once the waiters are in order. */
void far_ends_fill(struct sample_index *index, const struct lives *lives);
/* For this folder: makes the visits, once the waiters are in order. */
void visits_fill(struct sample_index *index, const struct map *stack_by_key);
/* For this folder: makes the sites, and gives each visit and each waiter's sample its own. */
void sites_fill(struct sample_index *index);

/* Accepts NO_INDEX. */
static inline struct cause sample_index_cause(const struct sample_index *index, uint32_t stack)
{
	return stack == NO_INDEX ? (struct cause){ 0 }
				 : causes_of(index->causes, index->samples->stacks, stack);
}
