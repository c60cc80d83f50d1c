/* Writes the meta file: everything about a recording but the events themselves. */
#pragma once

#include "recorder/budget.h"
#include "recorder/folder.h"
#include "recorder/source.h"
#include "recorder/target.h"

struct meta {
	struct section_writer file;
	struct budget *budget;
	byte_vector fields;
};

struct cpu_outcome {
	uint64_t file_size;
	struct buffer_counts counts;
};

/* Close the meta even on failure. */
struct error *meta_open(struct meta *meta, const struct folder *folder, struct budget *budget,
			const struct buffer_layout *layout) MUST_CHECK;
void meta_close(struct meta *meta);

/* Which it is, what it can tell, and all that is needed to read its events. */
struct error *meta_add_source(struct meta *meta, const struct source *source) MUST_CHECK;
struct error *meta_add_dropped(struct meta *meta, int64_t time_ns, struct dropped dropped)
	MUST_CHECK;
struct error *meta_add_warning(struct meta *meta, const char *code, const char *message) MUST_CHECK;
/* The names of the disks, and the speeds of the network interfaces. */
struct error *meta_add_devices(struct meta *meta) MUST_CHECK;
struct error *meta_add_target(struct meta *meta, const struct target *target) MUST_CHECK;
struct error *meta_add_target_pids(struct meta *meta, const pid_vector *pids) MUST_CHECK;
/* Notes that tracing came on at time_ns, and which threads exist. */
struct error *meta_add_resume(struct meta *meta, int64_t time_ns) MUST_CHECK;
struct error *meta_add_pause(struct meta *meta, int64_t time_ns) MUST_CHECK;
struct error *meta_add_steal(struct meta *meta, int64_t from_ns, int64_t to_ns, int64_t stolen_ns,
			     int64_t busy_ns) MUST_CHECK;
/* Marks the recording complete. There is one outcome for each CPU of the layout. */
struct error *meta_add_end(struct meta *meta, int64_t time_ns, const struct cpu_outcome *outcomes,
			   size_t count) MUST_CHECK;
