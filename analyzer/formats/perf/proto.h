/* perf.data as protobuf. perf_data.proto is the schema. */
#pragma once

#include "analyzer/formats/perf/file.h"

#define PROTO_FORMAT "whywait.perf.1"
#define PROTO_MAGIC "\x0a\x0e" PROTO_FORMAT

/* The file must be a normal one, as perf_writer makes them. Check the stream for errors. */
void proto_write(const struct perf_file *file, FILE *out);
/* Gives the same as a normal perf.data, in a blob. */
struct error *proto_read(struct span proto, struct span *perf_out) MUST_CHECK;
