/* The files of one recording. Tracing can outlive them, and go on into another set. */
#pragma once

#include "recorder/meta.h"

struct volume {
	struct folder folder;
	struct budget budget;
	struct meta meta;
	struct error *failure; /* The first. */
	bool is_finished;
	int64_t from_ns, written_back_ns;

	/* Once it is finished. */
	int64_t to_ns;
	struct buffer_counts events;
	VECTOR(struct cpu_outcome) outcomes;
	uint32_t objects;
};

/* Makes the folder, or for --ring a shelf, and nothing in it yet. The owner must outlive the
 * volume. */
struct error *volume_open(const struct config *config, const struct owner *owner,
			  struct volume **volume_out) MUST_CHECK;
/* Starts the budget and the meta file. */
struct error *volume_begin(struct volume *volume, const struct config *config,
			   const struct buffer_layout *layout) MUST_CHECK;
/* Whoever writes into it must have stopped. */
void volume_close(struct volume *volume);
DEFINE_AUTO(struct volume, volume_close)

/* Consumes err, if there is one, and sounds the alarm. */
void volume_note(struct volume *volume, struct error *err);
/*
 * Now and then starts writing the files to disk. Left to the kernel's flusher, that would come in
 * large bursts, and nothing in the trace would show that the requests are the recorder's.
 */
void volume_write_back(struct volume *volume);
