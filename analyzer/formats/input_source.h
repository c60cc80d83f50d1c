/* What a path stands for: itself, or the one recording in the archive or folder that it names. */
#pragma once

#include "analyzer/formats/private_folder.h"
#include "analyzer/formats/stream.h"

struct input_source {
	char *path;
	struct stream *stream;          /* Unread; NULL for a folder. May be taken. */
	struct private_folder unpacked; /* Has no path unless it came in an archive. */
	struct error *damage;           /* Of the archive, if salvage passed over any. */
};

/* "-" is standard input. */
struct error *input_source_open(const char *path, bool salvage, struct input_source **source_out)
	MUST_CHECK;
/* The same in two steps. The first unpacks an archive, and the second looks into a folder. */
struct error *input_source_unpack(const char *path, bool salvage, struct input_source **source_out)
	MUST_CHECK;
struct error *input_source_search(struct input_source *source) MUST_CHECK;
void input_source_close(struct input_source *source);
DEFINE_AUTO(struct input_source, input_source_close)
