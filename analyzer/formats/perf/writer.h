/* Writes a normal perf.data: one that has a header, and is not compressed. */
#pragma once

#include "analyzer/formats/perf/record.h"

/* Set out, which must be able to seek, and the byte order. The rest starts as zero. */
struct perf_writer {
	FILE *out;
	bool big_endian;
	struct span features[FEATURE_COUNT]; /* Borrowed until it is finished. */
	VECTOR(struct perf_attr) attrs;      /* It owns their spans. */
	uint64_t attrs_offset, attr_size, data_offset, records;
};

/* All events come before any record. */
struct error *perf_writer_add_attr(struct perf_writer *writer, struct span raw, struct span ids)
	MUST_CHECK;
/* Records come in time order. It uses the type, misc, body, trailer and payload. */
struct error *perf_writer_add(struct perf_writer *writer, const struct perf_record *record)
	MUST_CHECK;
struct error *perf_writer_finish(struct perf_writer *writer) MUST_CHECK;
void perf_writer_release(struct perf_writer *writer);
