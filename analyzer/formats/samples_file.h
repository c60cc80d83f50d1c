/* The samples file of a recording: stacks as they were taken. Times are CLOCK_MONOTONIC. */
#pragma once

#include "analyzer/formats/recording.h"
#include "common/runtime.h"

/* An executable or a library, as it was while it was mapped. */
struct recorded_object {
	const char *path;
	const char *build_id; /* In hexadecimal; empty if it has none. */
	uint64_t size;
	int64_t modified_ns; /* With the size, it stands in for a missing build-id. */

	const char *copy; /* The name of a plain copy within the recording, or empty. */
	uint64_t inode;   /* If not 0, it stands in for a missing build-id. */
};

enum change_kind {
	CHANGE_MAP,  /* Hides whatever was mapped at those addresses. */
	CHANGE_FORK, /* The process starts with its parent's mappings. */
	CHANGE_EXEC, /* The process loses all its mappings. */
};

/* A change to one process's address space. */
struct recorded_change {
	int64_t time_ns;
	enum change_kind kind;
	int32_t pid, parent_pid;
	uint64_t start, length, offset; /* offset is within the object's file. */
	uint32_t object;                /* NO_INDEX for anonymous code, such as a JIT's. */
	size_t sequence;                /* Its place in the file, which orders equal times. */
};

/* What a process has run since some time. */
struct recorded_command {
	int64_t time_ns;
	int32_t pid;
	const char *text;
};

/* A limit that has held for a process since some time. */
struct recorded_limit {
	int64_t time_ns;
	int32_t pid;
	const char *cgroup, *setting, *value; /* "/shop", "cpu.max" and "25000 100000" */
};

/* One thread's running totals for one counter, as perf_event_open(2) gives them. */
struct recorded_reading {
	int64_t time_ns;
	int32_t tid;
	enum counter counter;
	uint64_t raw, enabled_ns, running_ns;
};

/* A language runtime that the recorder found in a process. */
struct recorded_runtime {
	int64_t time_ns;
	int32_t pid;
	enum language language;
	enum runtime_status status;
	const char *version; /* Or empty. */
};

/* What a runtime calls a thread whose name the kernel may have cut short. */
struct recorded_thread_name {
	int64_t time_ns;
	int32_t tid;
	const char *name;
};

/* Connections to a process that lay unaccepted or unread, while it took none of them. */
struct recorded_unread {
	int64_t time_ns, since_ns;
	int32_t pid, port; /* The port is 0 for a Unix socket. */
	uint32_t connections;
};

/* One end of a TCP connection to another machine. A scrub leaves no addresses and no ports. */
struct recorded_connection {
	const char *local, *remote;
	int64_t time_ns;
	int32_t local_port, remote_port;
	int32_t pid;    /* That has it open, or listens for it; 0 if that is not known. */
	int32_t tid;    /* Whose sample of that time waits at it; or 0. */
	uint32_t flags; /* Of enum connection_flag. */
};

/* A frame of a program that has its name already. */
struct recorded_frame {
	const char *function, *object;
	uint32_t number; /* Two calls in one function are two frames. */
	bool is_named, is_generated;
	/* The rest is only for a runtime's. */
	const char *file; /* Or NULL. */
	uint32_t line, flags;
	enum language language;
	enum origin origin;
};

/* Tasks that were alike. docs/format.md explains the members. */
struct recorded_tasks {
	int32_t tid;
	enum task_state state;
	uint32_t queue, holds, flags, count;
	uint32_t first_frame, depth; /* Among the frames of its dump's sample. */
};

struct recorded_dump {
	int64_t length_ns;
	bool is_partial;
	VECTOR(struct recorded_tasks) tasks;
};

/* Pointers are borrowed until the next sample is read; the names last as long as the file. */
struct recorded_sample {
	int64_t time_ns;
	enum sample_kind kind;
	int32_t pid, tid;
	int32_t wakee;           /* For SAMPLE_WAKER. */
	uint32_t key;            /* What the waits with this stack carry, or 0. */
	uint64_t first_argument; /* Of the system call that it is in, if it is in one. */
	const char *file;        /* What that argument names as a descriptor, or NULL. */

	const char *const *kernel_functions; /* Innermost first. Equal names are equal pointers. */
	size_t kernel_depth;

	enum architecture architecture;
	uint64_t known_registers;                  /* A bit for each; 0 without a user stack. */
	uint64_t registers[MOST_SAMPLE_REGISTERS]; /* By their DWARF numbers. */
	struct span stack;                         /* Raw bytes, from the stack pointer up. */
	/* In place of those, a sample may have return addresses, or frames. Both are innermost
	 * first. */
	const uint64_t *chain;
	const struct recorded_frame *const *frames;
	size_t chain_depth, frame_count;
	const char *symbol; /* With frames: the global that its futex is in, or NULL. */
	/* With registers too, the frames replace those that lie so far above the stack pointer. */
	uint32_t low, high;
	struct blocker blocker;

	/* If this is not NULL, it is no sample: only the time, the pid and the frames hold. */
	const struct recorded_dump *dump;
};

/* The samples of another tool's trace. */
struct sample_source {
	bool (*next)(void *state, struct recorded_sample *sample_out);
	void (*release)(void *state); /* Or NULL. */
	void *state;
};

struct samples_file {
	VECTOR(struct recorded_object) objects;
	VECTOR(struct recorded_change) changes;   /* In time order. */
	VECTOR(struct recorded_reading) readings; /* In time order. */
	VECTOR(struct recorded_command) commands;
	VECTOR(struct recorded_limit) limits; /* Of one setting, the innermost cgroup's is first. */
	VECTOR(struct recorded_runtime) runtimes;
	VECTOR(struct recorded_thread_name) thread_names;
	VECTOR(struct recorded_unread) unread;
	VECTOR(struct recorded_connection) connections;
	struct error *damage;          /* What salvage passed over, or NULL. */
	struct samples_reader *reader; /* NULL if there is a source instead. */
	struct sample_source source;
};

/* Reads all but the samples themselves. *file_out is NULL if the recording has no such file. */
struct error *samples_file_open(const struct recording *recording, bool salvage,
				struct samples_file **file_out) MUST_CHECK;
/* Samples come only roughly in time order. Sets *more_out to false at the end. */
struct error *samples_file_next(struct samples_file *file, struct recorded_sample *sample,
				bool *more_out) MUST_CHECK;
void samples_file_close(struct samples_file *file);
DEFINE_AUTO(struct samples_file, samples_file_close)
