/*
 * Stacks and counters. One sampler can fill one recording after another:
 *
 *   open, { begin_file, { resume, pause }..., end_file }..., close
 */
#pragma once

#include "common/map.h"
#include "recorder/budget.h"
#include "recorder/folder.h"
#include "recorder/source.h"

struct sampler;

struct sampler_options {
	struct source *source; /* These two must outlive the sampler. */
	const struct kernel_names *kernel_names;
	bool counters, reads_runtimes;
	bool knows_target; /* Its pids are given, or it is the recorder's child. */
	bool bundles;
	const char *target_glob; /* Or NULL. It must outlive the sampler too. */
};

struct sampler_warning {
	const char *code;
	char *message;
};

/* Whether perf events are allowed at all. The error says how to mend it. */
struct error *sampler_check(void) MUST_CHECK;

/* Never fails: a sampler that the kernel refuses has a warning, and does nothing. */
struct sampler *sampler_open(const struct sampler_options *options)
	__attribute__((returns_nonnull));
/* A file that was not ended stays incomplete. This and all below accept a NULL sampler. */
void sampler_close(struct sampler *sampler);

/* The folder and the budget must last until the file ends. Each file stands alone. */
struct error *sampler_begin_file(struct sampler *sampler, const struct folder *folder,
				 struct budget *budget) MUST_CHECK;
/* The keys of target_pids are served first. A later failure sounds the budget's alarm. */
struct error *sampler_resume(struct sampler *sampler, const struct map *target_pids) MUST_CHECK;
void sampler_pause(struct sampler *sampler);
/* For a file in memory: makes it whole so far, and samples on. Tells how many objects it has. */
struct error *sampler_flush(struct sampler *sampler, uint32_t *objects_out) MUST_CHECK;
/* Pauses, if need be. Tells how many objects the file has numbered. */
struct error *sampler_end_file(struct sampler *sampler, uint32_t *objects_out) MUST_CHECK;

/*
 * The next warning about the latest file that has not been given yet, or NULL. Those that hold
 * for every file come again after each begin_file. It is borrowed until the next call.
 */
const struct sampler_warning *sampler_next_warning(struct sampler *sampler);
