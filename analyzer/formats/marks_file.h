/* The marks file of a recording: what programs said through whywait.h. */
#pragma once

#include "analyzer/formats/recording.h"
#include "common/section.h"

struct recorded_mark {
	int64_t time_ns;
	uint32_t kind; /* An enum whywait_kind, MARK_LOSS, or one that a later version added. */
	int32_t pid, tid;
	uint32_t sequence;
	uint64_t number; /* The lock; or how many were lost. */
	struct span name;
};

struct marks_file {
	struct section_reader reader;
	bool is_open, must_be_whole;
	bool is_cut_short; /* The recorder had no room for the rest. */
	byte_vector records;
	VECTOR(struct recorded_mark) marks;
	size_t next;
};

/* A recording need not have the file. Close it even on failure. */
struct error *marks_file_open(struct marks_file *file, const struct recording *recording)
	MUST_CHECK;
/* Gives NULL at the end. The mark is borrowed until the next call; a rare one comes late. */
struct error *marks_file_next(struct marks_file *file, const struct recorded_mark **mark_out)
	MUST_CHECK;
void marks_file_close(struct marks_file *file);
