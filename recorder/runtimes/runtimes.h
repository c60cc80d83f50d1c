/*
 * Follows the processes that hold a language runtime, and decides when to read each, within a
 * share of the CPUs. All but the first function accept NULL.
 */
#pragma once

#include "recorder/runtimes/reader.h"
#include "recorder/sampler/objects.h"

struct runtimes *runtimes_new(size_t cpus);
void runtimes_free(struct runtimes *runtimes);

/* What has been learnt of the processes lasts from one file to the next. */
void runtimes_begin_file(struct runtimes *runtimes, struct output *output);
/* Anything may have happened meanwhile: no process is read until its mappings are told again. */
void runtimes_resume(struct runtimes *runtimes);

void runtimes_note_mapping(struct runtimes *runtimes, const struct mapping *mapping);
void runtimes_note_fork(struct runtimes *runtimes, int32_t parent_pid, int32_t pid);
/* It has exited, or runs another program. */
void runtimes_forget(struct runtimes *runtimes, int32_t pid);

/* Fills in the naming, with the numbers that its frames have in the file. */
void runtimes_name_sample(struct runtimes *runtimes, const struct sample *sample, bool is_target,
			  struct naming *naming_out);
/* Dumps tasks, if it is time to. Returns when it next has work, or INT64_MAX. */
int64_t runtimes_work(struct runtimes *runtimes);
