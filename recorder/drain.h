/* A thread that moves one CPU's events from the kernel to that CPU's file. */
#pragma once

#include "recorder/budget.h"
#include "recorder/folder.h"
#include "recorder/source.h"

enum {
	/* For as long as a drain is in danger of losing events. */
	HURRIED_NICENESS = -15
};

struct drain;
typedef VECTOR(struct drain *) drain_vector;

/* The thread reads nothing until it has a file. The trail may be NULL. */
struct error *drain_start(struct source *source, uint32_t cpu, struct trail *trail,
			  struct drain **drain_out) MUST_CHECK;
/* Ends the thread and frees the drain. A file that was not finished stays as it is. */
void drain_stop(struct drain *drain);

/* The first section holds only what the file before has too. */
struct error *drain_open_file(struct drain *drain, const struct folder *folder,
			      struct budget *budget) MUST_CHECK;
/* Saves the events so far, and reads on. A failure sounds the budget's alarm. */
void drain_flush(struct drain *drain);
/* Leaves further events in the kernel's buffer. */
void drain_hold(struct drain *drain);
/*
 * Saves the events before end_ns, which must be later than drain_hold if another
 * file is to follow. Gives the size of the file even on failure.
 */
struct error *drain_finish_file(struct drain *drain, int64_t end_ns, uint64_t *file_size_out)
	MUST_CHECK;

/* Any thread may call these two. */
struct buffer_counts drain_counts(const struct drain *drain);
/* Raises the thread's priority if it is overdue, which it cannot do while it gets no CPU. */
void drain_hurry_if_late(struct drain *drain, int64_t now_ns);
