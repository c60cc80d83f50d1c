/* The meta file of a whywait recording. Times are as recorded: CLOCK_MONOTONIC. */
#pragma once

#include "analyzer/formats/architecture.h"
#include "common/format.h"
#include "common/names.h"

struct page_layout {
	bool big_endian;
	uint32_t long_size; /* The kernel's: 4 or 8. */
	uint32_t page_size;
};

struct recorded_cpu {
	uint32_t number;
	uint64_t file_size, lost; /* Known only for a complete recording. */
};

struct recorded_format {
	const char *system, *text;
};

struct recorded_disk {
	uint32_t device; /* major << 20 | minor, as events give it. */
	const char *name;
};

struct recorded_interface {
	const char *name;
	uint64_t megabits; /* A second; 0 if unknown. */
};

struct recorded_task {
	int32_t tid, pid, parent_pid;
	char state;
	bool in_kernel;
	int64_t start_ns;
	const char *name;
};

/* A stretch with tracing on, and the threads that existed when it began. */
struct recorded_stretch {
	int64_t from_ns, to_ns; /* to_ns is INT64_MAX unless a pause ended it. */
	VECTOR(struct recorded_task) tasks;
};

/* The time of all CPUs together that a hypervisor took, and that they worked. */
struct recorded_steal {
	int64_t from_ns, to_ns, stolen_ns, busy_ns;
};

struct recorded_warning {
	const char *code, *message;
};

struct recording {
	int folder_fd;
	const char *kernel;
	const char *host;    /* The machine's own name, or NULL. It is other people's text. */
	const char *boot_id; /* Or NULL. Recordings with the same one have the same clock. */
	enum architecture architecture;
	struct page_layout layout;
	uint64_t buffer_bytes;
	int32_t recorder_pid;
	uint32_t online_cpus; /* At the start. */
	enum backend backend;
	uint32_t facts;                  /* A bit for each enum fact. */
	VECTOR(const char *) call_names; /* By number; empty for a gap. */
	uint64_t dropped_stacks, dropped_events;
	VECTOR(struct recorded_cpu) cpus;
	VECTOR(struct recorded_format) formats;
	VECTOR(struct recorded_disk) disks;
	VECTOR(struct recorded_interface) interfaces;
	VECTOR(struct recorded_stretch) stretches;
	VECTOR(struct recorded_steal) steals;
	VECTOR(struct recorded_warning) warnings;

	enum target_kind target_kind;
	const char *target_text;
	VECTOR(int32_t) target_pids;
	VECTOR(const char *) target_names; /* What its glob matched before it was scrubbed. */

	bool complete; /* The recorder wrote its last section. */
	int64_t end_ns;
	enum end_reason end_reason;
	struct error *damage; /* What salvage passed over, or NULL. */
	struct names strings;
};

/* With salvage, damage ends the file instead of being an error. */
struct error *recording_open(const char *path, bool salvage, struct recording **recording_out)
	MUST_CHECK;
void recording_close(struct recording *recording);
DEFINE_AUTO(struct recording, recording_close)

#define SALVAGE_HINT "copy it again, or add --salvage to use the part before the damage"

/* Whether it ended as asked. Otherwise any of its files may stop anywhere. */
static inline bool recording_is_whole(const struct recording *recording)
{
	return recording->complete && recording->end_reason == END_REQUESTED;
}

/* NULL if the number is -1, or the recording has no name for it. */
static inline const char *recording_call_name(const struct recording *recording, int64_t number)
{
	bool is_listed = number >= 0 && (size_t)number < recording->call_names.count;
	return is_listed && *recording->call_names.items[number]
		       ? recording->call_names.items[number]
		       : NULL;
}

/* Whether there is no such file, or the recorder was stopped before it had a header. */
bool recording_lacks(const struct recording *recording, const char *name);
