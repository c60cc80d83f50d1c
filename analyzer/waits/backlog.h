/*
 * Waits that the kernel cannot see: those of goroutines, and of jobs for a runtime's pool. They are
 * known only from dumps, so all figures are averages over those.
 */
#pragma once

#include "analyzer/waits/sample_index.h"

/* What those who hold or serve a queue mostly do. */
struct serving {
	double count;
	enum task_state state;
	bool is_computing; /* On a thread that was not blocked. */
	bool is_presumed;
	uint32_t stack; /* Or NO_INDEX. */
};

/* The place where most of a process's work waits. */
struct backlog {
	uint64_t dumps; /* 0 if there is no such place. */
	uint32_t process;
	enum language language;
	enum task_state state;
	uint32_t stack; /* Or NO_INDEX. */
	double waiting;
	double presence;   /* The share of the dumps in which any waited there. */
	bool is_queue;     /* They wait for other tasks, and not for the network or a timer. */
	bool has_requests; /* The runtime shows that they are within requests. */
	bool is_partial;   /* There may be more than were counted. */
	struct serving serving;
	/* Where most of the other requests wait, if half of one does; or NO_INDEX. */
	uint32_t other_stack;
	double others;
};

/* From the dumps within the periods, which stand in the order of their starts. */
struct backlog backlog_find(const struct sample_index *index, uint32_t process,
			    const struct interval *periods, size_t count);
