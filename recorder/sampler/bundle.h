/*
 * For --bundle: copies of the binaries that stacks point into, and of their debug files, so that
 * the recording can be read on another machine. Every function accepts a NULL bundle.
 */
#pragma once

#include "recorder/sampler/output.h"

struct bundle;
struct mapping;

/* Threads with a name that matches the glob, if there is one, count as the target's. */
struct bundle *bundle_new(const char *target_glob) __attribute__((returns_nonnull));
void bundle_free(struct bundle *bundle);

/* The descriptor stays the caller's. */
void bundle_note_object(struct bundle *bundle, uint32_t number, int fd, uint64_t size);
void bundle_note_mapping(struct bundle *bundle, const struct mapping *mapping, uint32_t number);
void bundle_note_fork(struct bundle *bundle, int32_t parent_pid, int32_t pid);
void bundle_note_exec(struct bundle *bundle, int32_t pid);
void bundle_note_sample(struct bundle *bundle, const struct sample *sample, bool is_target);
/* The recording has this object already. */
void bundle_note_copy(struct bundle *bundle, uint32_t number);

/* Returns how many files of the target and of busy programs had to go without a copy. */
size_t bundle_copy(struct bundle *bundle, struct output *output);
