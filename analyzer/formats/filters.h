/* Undoes gzip, zstd, the compression of atrace -z, and UTF-16. */
#pragma once

#include "analyzer/formats/stream.h"

/* False if the stream needs none. */
bool filter_for(struct stream *stream, struct stream_filter *filter_out);
