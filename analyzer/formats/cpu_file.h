/* Reads one CPU's file of a recording, record by record, in constant memory. */
#pragma once

#include <zstd.h>

#include "analyzer/formats/packed_events.h"
#include "common/section.h"

struct cpu_file {
	const struct recording *recording;
	const struct recorded_cpu *cpu;
	ZSTD_DCtx *decompressor; /* Borrowed: the files of a recording share one. */
	struct section_reader reader;
	uint64_t section_offset;
	byte_vector pages; /* Or the events that BPF recorded, with their times apart. */
	byte_vector times;
	struct packed_events events;
	size_t next_page;
	struct page page;

	/* For the caller to read. */
	int64_t complete_ns;       /* Every event before this is in the sections read so far. */
	struct page_losses losses; /* Before the latest record. The caller clears them. */
};

/* Close the file even on failure. Errors name the file and the place. */
struct error *cpu_file_open(struct cpu_file *file, const struct recording *recording,
			    const struct recorded_cpu *cpu, ZSTD_DCtx *decompressor) MUST_CHECK;
/* The record is borrowed until the next call. */
struct error *cpu_file_next(struct cpu_file *file, struct raw_record *record_out) MUST_CHECK;
/* For reading whole sections instead: replaces file->pages, which is then empty only at the end. */
struct error *cpu_file_load_pages(struct cpu_file *file) MUST_CHECK;
/* Adds to err the place of the latest record. */
struct error *cpu_file_locate(const struct cpu_file *file, struct error *err) MAKES_ERROR;
void cpu_file_close(struct cpu_file *file);
