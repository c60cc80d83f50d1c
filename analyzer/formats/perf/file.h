/* A perf.data file in any of its variants. Nothing is changed in reading, not even byte order. */
#pragma once

#include <linux/perf_event.h>

#include "analyzer/formats/bytes.h"
#include "analyzer/formats/stream.h"

/* The records that perf itself adds to the kernel's. */
enum {
	PERF_USER_ATTR = 64,
	PERF_USER_EVENT_TYPE = 65,
	PERF_USER_TRACING_DATA = 66,
	PERF_USER_BUILD_ID = 67,
	PERF_USER_FINISHED_ROUND = 68,
	PERF_USER_ID_INDEX = 69,
	PERF_USER_AUXTRACE = 71,
	PERF_USER_CPU_MAP = 74,
	PERF_USER_TIME_CONV = 79,
	PERF_USER_FEATURE = 80,
	PERF_USER_COMPRESSED = 81,
	PERF_USER_FINISHED_INIT = 82,
	PERF_USER_COMPRESSED2 = 83,
};

enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNTS = 7,
	FEATURE_MEMORY_SIZE = 10,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_GROUPS = 17,
	FEATURE_AUXTRACE = 18,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_CLOCK_ID = 23,
	FEATURE_FOLDER = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_COUNT = 256,
};

enum {
	PERF_HEADER_BYTES = 104,
	PERF_PIPE_HEADER_BYTES = 16,
	PERF_RECORD_HEADER_BYTES = 8,
	PERF_LEAST_ATTR_BYTES = 64,
};

#define PERF_MAGIC UINT64_C(0x32454c4946524550)

struct perf_attr {
	struct span raw, ids; /* As in the file. */
	const char *name;
	uint32_t type;
	uint64_t config, period, sample_type, read_format, branch_type, user_registers,
		interrupt_registers;
	bool has_trailer; /* Other records than samples end with some of a sample's fields. */
};

/* A stretch of records whose times do not go back. */
struct perf_run {
	uint64_t from, to;
	int64_t time_ns; /* Of the first. */
};

struct perf_file {
	struct span whole, unpacked; /* Blobs. */
	bool big_endian;
	VECTOR(struct perf_attr) attrs;
	struct map attr_by_id;
	struct span features[FEATURE_COUNT]; /* The data of an absent one is NULL. */
	struct packer build_ids;
	struct names names;
	struct span data;
	uint64_t data_offset;
	VECTOR(struct perf_run) runs;
	/* One for each record of a mapping or a fork, in time order. */
	VECTOR(struct perf_run) changes;
	uint64_t samples;
	int64_t first_sample_ns;
	bool is_unfinished;   /* perf was killed, or is still running. */
	struct error *damage; /* What salvage passed over, or NULL. */
};

/* The stream holds perf.data, or with is_proto its protobuf form. */
struct error *perf_file_read(struct stream *stream, bool is_proto, bool salvage,
			     struct perf_file **file_out) MUST_CHECK;
/* Takes over the blob. */
struct error *perf_file_open(struct span blob, bool salvage, struct perf_file **file_out)
	MUST_CHECK;
void perf_file_close(struct perf_file *file);
DEFINE_AUTO(struct perf_file, perf_file_close)

/* False if raw is too short to be an attribute. */
bool perf_attr_parse(struct span raw, bool big_endian, struct perf_attr *attr_out);
/* For this folder. */
struct error *perf_file_add_attr(struct perf_file *file, struct span raw, struct span ids)
	MUST_CHECK;
/* The string that some features are, or an empty one. */
struct span perf_feature_text(const struct perf_file *file, enum perf_feature feature);
/* For messages. In a file with compressed records, it counts as if they were not. */
size_t perf_offset_of(const struct perf_file *file, const char *at);
