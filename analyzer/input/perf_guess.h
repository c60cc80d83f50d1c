/* Recognises switches and wake-ups by their content, in a file that does not describe them. */
#pragma once

#include "analyzer/formats/perf/file.h"

/* Each event is NULL if it was not found. */
struct perf_guess {
	const struct perf_attr *switches, *waking, *wakeup, *wakeup_new;
	unsigned long_size;
};

/* These places in a record have not changed since Linux 4.3. */
enum {
	GUESS_TID_OFFSET = 4,
	GUESS_NAME_OFFSET = 8,
	GUESS_SUBJECT_OFFSET = 24,
	GUESS_STATE_OFFSET = 32,
	/* These two follow a long, whose size is to be added. */
	GUESS_NEXT_NAME_OFFSET = 32,
	GUESS_NEXT_OFFSET = 48,
};

struct perf_guess perf_guess_events(const struct perf_file *file);
