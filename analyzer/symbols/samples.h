/* An input's samples, with their stacks unwound. */
#pragma once

#include "analyzer/formats/samples_file.h"
#include "analyzer/symbols/stacks.h"
#include "common/options.h"

struct sample {
	int64_t time_ns; /* From the start of the recording. */
	enum sample_kind kind;
	uint32_t host;
	int32_t pid, tid;
	int32_t wakee; /* For SAMPLE_WAKER. */
	uint32_t stack;
	uint32_t key; /* What the waits with this stack carry, or 0. */
	struct blocker blocker;
	uint64_t futex;     /* The address, if the call is futex; or 0. */
	const char *symbol; /* The global that holds it, as "name" or "name+0x28"; or NULL. */
	const char *file; /* What the call works on, or NULL. Both: equal texts, equal pointers. */
};

/* Tasks of one dump that were alike. docs/format.md explains the members. */
struct task_sample {
	int32_t tid;
	enum task_state state;
	uint32_t queue, holds, flags, count;
	uint32_t stack; /* Or NO_INDEX. */
};

/* What the tasks of one process were doing at one moment. */
struct task_dump {
	int64_t start_ns, end_ns; /* While it was read. */
	uint32_t host;
	int32_t pid;
	bool is_partial;
	uint32_t first, end; /* Among the tasks. */
};

struct symbol_options {
	word_vector folders; /* More places to find binaries and debug files in. */
	bool salvage;
	bool may_fetch;       /* From the servers in DEBUGINFOD_URLS. */
	bool needs_relevance; /* Of the objects, even if nothing is fetched. */
};

struct samples {
	VECTOR(struct sample) all;      /* In time order; empty for an input without stacks. */
	VECTOR(struct task_dump) dumps; /* In time order. */
	VECTOR(struct task_sample) tasks;
	struct stacks *stacks;
	struct samples_file *file; /* Or NULL. */
	warning_vector warnings;
	/* Joined samples have no file or warnings: those, and the binaries, stay with each host. */
	VECTOR(struct samples *) of_host;
};

static inline const struct samples *samples_of_host(const struct samples *samples, uint32_t host)
{
	return samples->of_host.count ? samples->of_host.items[host] : samples;
}

/* Puts the samples and the dumps in time order. */
void samples_sort(struct samples *samples);

/* The input and the options must outlive the samples. */
struct error *samples_load(const struct input *input, const struct symbol_options *options,
			   struct samples **samples_out) MUST_CHECK;
void samples_free(struct samples *samples);
DEFINE_AUTO(struct samples, samples_free)
