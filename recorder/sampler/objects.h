/* The code that processes map, and copies of the files that the analyzer could not find. */
#pragma once

#include "common/keys.h"
#include "recorder/sampler/bundle.h"

/* Executable memory. The strings are as the kernel gives them. */
struct mapping {
	int64_t time_ns;
	int32_t pid;
	uint64_t start, length, offset;
	uint64_t device, inode;
	const char *path;
};

/* A line of /proc/PID/maps, which the path then points into. False unless it is user code. */
bool mapping_parse(char *line, struct mapping *mapping);

/* A file that is deleted or in another mount namespace, held open in case a sample needs it. */
struct held_object {
	uint32_t number;
	int fd;
	uint64_t size;
	bool is_needed;
};

struct held_range {
	uint64_t start, end;
	uint32_t held;
};

/* Zeroed but for the output, it is empty. */
struct objects {
	struct output *output;
	struct bundle *bundle; /* Owned; NULL without --bundle. */
	uint32_t count;
	struct keys files;
	index_vector numbers;    /* For each of those, or NO_INDEX. */
	struct map held_indexes; /* By number. */
	VECTOR(struct held_object) held;
	VECTOR(struct held_range) ranges; /* Where those not yet needed are mapped, by anyone. */
	bool ranges_are_sorted;
	size_t not_held;
};

/* Writes the mapping, and its object if that is new. False if the code is anonymous. */
bool objects_map(struct objects *objects, const struct mapping *mapping);
void objects_note_sample(struct objects *objects, const struct sample *sample);
/* Makes the copies that samples need, and returns how many objects had to go without. */
size_t objects_copy(struct objects *objects);
void objects_close(struct objects *objects);

/* -1 if the process has unmapped the file by now, or exited, and the file is gone too. */
int open_mapped(const struct mapping *mapping);
/* Reopens an O_PATH handle. Check what it is first: merely opening a device can act on it. */
int open_for_reading(int handle);
