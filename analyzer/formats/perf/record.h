/* The records of a perf.data file, taken apart and put together. */
#pragma once

#include "analyzer/formats/perf/file.h"
#include "common/heap.h"

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct span whole;
	struct span body; /* After the header, and before any trailer once the record is placed. */
	struct span trailer;          /* The fields of a sample that say whose it is, and when. */
	struct span payload;          /* What a few types carry beyond the size that they state. */
	const struct perf_attr *attr; /* NULL for perf's own. */
	int64_t time_ns;              /* Its own, or that of the record before it. */
	int32_t tid, cpu;             /* By its trailer, or -1. */
};

enum perf_fit {
	PERF_FITS,
	PERF_IS_CUT,
	PERF_IS_MALFORMED,
};

/* Sets all but what placing does. */
enum perf_fit perf_record_at(struct span data, uint64_t offset, bool big_endian,
			     struct perf_record *record_out);
/* Finds its event, its trailer and its time. False if it fits no event. */
bool perf_record_place(const struct perf_file *file, struct perf_record *record);

/* The first record of a run, placed. */
void perf_run_load(const struct perf_file *file, const struct perf_run *run,
		   struct perf_record *record);

/* Goes through the records in time order, whatever the file's rounds claim. */
struct perf_cursor {
	const struct perf_file *file;
	heap queue;
	struct perf_run *runs; /* What is left of each. */
};

void perf_cursor_start(struct perf_cursor *cursor, const struct perf_file *file);
/* Where only samples have times, the file's own order is the best that there is for the rest. */
void perf_cursor_start_for_copy(struct perf_cursor *cursor, const struct perf_file *file);
bool perf_cursor_next(struct perf_cursor *cursor, struct perf_record *record_out);
void perf_cursor_release(struct perf_cursor *cursor);

/* A field that the event lacks is 0, or -1 for pid, tid and cpu. Arrays are in the file's order. */
struct perf_sample {
	uint64_t id, ip, time, address, stream_id, period, branch_index;
	int32_t pid, tid, cpu;
	struct span values, chain, raw, branches;
	struct span rest; /* From the user's registers on. */
};

enum {
	PERF_BRANCH_BYTES = 24
};

bool perf_sample_parse(const struct perf_file *file, const struct perf_record *record,
		       struct perf_sample *sample_out);
/* Appends the body of a sample. */
void perf_sample_pack(struct packer *packer, const struct perf_attr *attr,
		      const struct perf_sample *sample);

/* The first fields of a sample's rest. */
struct perf_user_state {
	uint64_t abi;
	struct span registers;
	struct span room, stack; /* The second is the part of the first that was filled. */
};

struct bytes perf_sample_rest(const struct perf_file *file, const struct perf_attr *attr,
			      const struct perf_sample *sample);
struct perf_user_state perf_take_user_state(const struct perf_attr *attr, struct bytes *rest);

/* An MMAP or MMAP2 record. */
struct perf_mapping {
	int32_t pid, tid;
	uint64_t start, length, offset;
	struct span identity; /* For MMAP2: the device and inode, or a build-id. */
	uint32_t protection, flags;
	struct span path;
};

bool perf_mapping_parse(const struct perf_file *file, const struct perf_record *record,
			struct perf_mapping *mapping_out);
void perf_mapping_pack(struct packer *packer, const struct perf_mapping *mapping);
/* Appends text as records hold it: terminated, and padded to 8 bytes. */
void perf_pack_text(struct packer *packer, struct span text);

static inline bool perf_is_mapping(const struct perf_record *record)
{
	return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
}
