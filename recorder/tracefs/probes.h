/* The kernel events that the recorder asks for. */
#pragma once

#include <stddef.h>

struct probe {
	const char *system, *name; /* A NULL system ends the table. */
	const char *filter;        /* Or NULL. */
	/* What a report lacks without it. NULL marks an event that it cannot do without. */
	const char *needed_for;
};

extern const struct probe probes[];
