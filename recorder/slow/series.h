/* The folders DIR.slow-1, DIR.slow-2 and so on, and the room that they take. None is removed. */
#pragma once

#include "common/memory.h"

struct series {
	const char *output;
	uint32_t last_number;
	VECTOR(char *) paths; /* Of this run's saves. */
};

void series_release(struct series *series);
/* The next path at which there is nothing. The caller frees it. */
char *series_next_path(struct series *series);
/* Takes the path that series_next_path gave, now that a save is there. */
void series_add(struct series *series, char *path);
/* The size of this run's saves. One that was moved or removed no longer counts. */
uint64_t series_bytes(struct series *series);
