/* Whose code a class is, by its loader and by the place that it was loaded from. */
#pragma once

#include "recorder/runtimes/hotspot/oops.h"

enum {
	LONGEST_LOCATION = 512
};

/* Zeroed but for the pointer, it is ready. */
struct origins {
	struct oops *oops;
	uint64_t launcher;        /* The Klass that knows the main class. */
	uint64_t next_class;      /* Where the search for it goes on. */
	uint32_t classes_visited; /* By all searches together. */
	char main_location[LONGEST_LOCATION];
};

/* Looks for the main class, unless it is known. With many classes it takes many reads. */
void origins_find_main(struct origins *origins);
/* The name has slashes. The answer is worthless if the reads have run out. */
enum origin origins_of_class(struct origins *origins, uint64_t class, const char *name);
