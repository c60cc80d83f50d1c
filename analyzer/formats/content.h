/* Tells what a stream holds, by how it starts. */
#pragma once

#include "analyzer/formats/stream.h"

enum content {
	CONTENT_TEXT, /* Or anything else that has no mark of its own. */
	CONTENT_PERF,
	CONTENT_PROTO,
	CONTENT_TRACE_DAT,
};

/* Fails for a format that we know but do not read, with the way to convert it. */
struct error *content_of(struct stream *stream, enum content *content_out) MUST_CHECK;
/* The same for a folder that is not a recording. */
struct error *content_refuse_folder(const char *path) MUST_CHECK;
