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
	bool marks_are_cut_short; /* Of a snapshot, whose file has no end to say so. */
};

/* Makes the folder, or for --ring a shelf, and nothing in it yet. The owner must outlive the
 * volume. */
struct error *volume_open(const struct config *config, const struct owner *owner,
			  struct volume **volume_out) MUST_CHECK;
/* Starts the budget and the meta file. */
struct error *volume_begin(struct volume *volume, const struct config *config,
			   const struct buffer_layout *layout) MUST_CHECK;
/* Fails if the recording on disk has come to grief already, or has no room to go on. */
struct error *volume_check_start(struct volume *volume) MUST_CHECK;
/* What a volume of a ring holds by now. The caller fills in what a finished one has. */
struct error *volume_snapshot(const struct volume *volume, struct volume **snapshot_out) MUST_CHECK;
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
