/* What each process had mapped, at any moment of a recording. */
#pragma once

#include "analyzer/formats/samples_file.h"

/* A process from one fork or exec to the next. */
struct space {
	int64_t from_ns;
	uint32_t earlier; /* The one before it with the same pid, or NO_INDEX. */
	uint32_t parent;  /* Whose mappings it had at from_ns, or NO_INDEX. */
	VECTOR(const struct recorded_change *) mappings;
};

struct spaces {
	VECTOR(struct space) all;
	struct map latest_by_pid;
};

/* One process at one moment. */
struct view {
	const struct spaces *spaces;
	uint32_t space; /* Or NO_INDEX. */
	int64_t time_ns;
};

/* The file must outlive the spaces. */
void spaces_init(struct spaces *spaces, const struct samples_file *file);
void spaces_release(struct spaces *spaces);
struct view spaces_view(const struct spaces *spaces, int32_t pid, int64_t time_ns);

/* The mapping that holds the address, or NULL. */
const struct recorded_change *view_mapping(struct view view, uint64_t address);
/* The nearest mapping of a file that starts below the address, or NULL. */
const struct recorded_change *view_object_below(struct view view, uint64_t address);
