/* The files of trace-cmd, versions 6 and 7. */
#pragma once

#include "analyzer/formats/tracing_data.h"

enum dat_compression {
	DAT_PLAIN,
	DAT_ZSTD,
	DAT_ZLIB,
};

/* The pages of one CPU in one buffer. */
struct dat_cpu {
	uint32_t buffer, number, page_size;
	uint64_t offset, size;
	bool is_compressed;
	struct span clock;
};

struct trace_dat {
	struct span whole;
	struct tracing_data tracing;
	enum dat_compression compression;
	VECTOR(struct dat_cpu) cpus;
	uint32_t cpu_count, buffers;
	uint32_t tick_multiplier, tick_shift; /* Turn TSC ticks into nanoseconds; or 0. */
	struct span latency_text; /* What the file holds instead of pages, for a latency tracer. */
	VECTOR(void *) unpacked;
};

/* whole must outlive the file. Release the file even on failure. */
struct error *trace_dat_read(struct trace_dat *file, struct span whole) MUST_CHECK;
void trace_dat_release(struct trace_dat *file);

/* Reads one CPU's records in constant memory. */
struct dat_reader {
	const struct trace_dat *file;
	const struct dat_cpu *cpu;
	struct bytes rest, pages;
	uint64_t chunks_left, offset;
	byte_vector chunk;
	struct page page;
	struct page_losses losses;
};

void dat_reader_start(struct dat_reader *reader, const struct trace_dat *file,
		      const struct dat_cpu *cpu);
/* The record is borrowed until the next call. */
struct error *dat_reader_next(struct dat_reader *reader, struct raw_record *record_out) MUST_CHECK;
/* Adds to err the place of the latest record. */
struct error *dat_reader_locate(const struct dat_reader *reader, struct error *err) MAKES_ERROR;
void dat_reader_release(struct dat_reader *reader);

/* Reads a compressed size, a size and the data. False if they are malformed. */
bool dat_unpack(const struct trace_dat *file, struct bytes *bytes, byte_vector *out);
