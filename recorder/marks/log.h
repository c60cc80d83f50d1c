/* Writes the marks file, which exists only if there is a mark. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/section.h"
#include "recorder/budget.h"
#include "recorder/folder.h"
#include "recorder/slow/trail.h"

struct whywait_slot;

struct mark_log {
	const struct folder *folder;
	struct budget *budget;
	struct section_writer file;
	uint64_t grace_used;
	bool stopped;
	struct error *failure;
	int64_t from_ns, read_ns; /* A true mark's time lies between these. The caller sets them. */
	int64_t previous_ns, latest_ns;
	byte_vector records;
	struct trail *trail; /* If the caller sets it, it gets the marks of requests. */
};

void mark_log_init(struct mark_log *log, const struct folder *folder, struct budget *budget);
void mark_log_release(struct mark_log *log);
/* False if the slot cannot be a true mark. */
bool mark_log_add(struct mark_log *log, int32_t pid, const struct whywait_slot *slot);
/* The marks are missing just after the latest one added. */
void mark_log_add_loss(struct mark_log *log, int32_t pid, uint64_t count);
void mark_log_flush(struct mark_log *log);
/* Marks the file as whole, and returns the first failure. */
struct error *mark_log_finish(struct mark_log *log) MUST_CHECK;
