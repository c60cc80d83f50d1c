#include "analyzer/formats/content.h"

#include <stdlib.h>

#include "analyzer/formats/bytes.h"
#include "analyzer/formats/perf/proto.h"
#include "analyzer/formats/tracing_data.h"

#define MAGIC(offset, text) offset, text, sizeof(text) - 1
#define FROM_PERFETTO "convert it: traceconv systrace FILE trace.txt"
#define FROM_CTF \
	"record again with 'whywait record', perf or trace-cmd; 'babeltrace2 FOLDER' prints it"
enum {
	HEAD_BYTES = 512
};

static const struct foreign {
	size_t offset;
	const char *magic;
	size_t length;
	const char *what, *way;
} foreign[] = {
	{ MAGIC(0, "WHYWAIT\n"), "one file of a recording", "give the folder that holds it" },
	{ MAGIC(0, "PERFFILE"), "a perf.data file of the oldest kind",
	  "convert it: perf script -i FILE | whywait report -" },
	{ MAGIC(0, "\xfd"
		   "7zXZ"),
	  "compressed with xz", "unpack it: xzcat FILE | whywait report -" },
	{ MAGIC(0, "BZh9"), "compressed with bzip2", "unpack it: bzcat FILE | whywait report -" },
	{ MAGIC(0, "\x04\x22\x4d\x18"), "compressed with lz4",
	  "unpack it: lz4cat FILE | whywait report -" },
	{ MAGIC(0, "PK\x03\x04"), "a zip archive", "unpack it: unzip FILE" },
	{ MAGIC(257, "ustar"), "a tar archive", "unpack it: tar xf FILE" },
	{ MAGIC(0, "\xc1\x1f\xfc\xc1"), "a CTF stream, as LTTng writes", FROM_CTF },
	{ MAGIC(0, "\x57\x1d\xd1\x75"), "CTF metadata, as LTTng writes", FROM_CTF },
	{ MAGIC(0, "/* CTF"), "CTF metadata, as LTTng writes", FROM_CTF },
	{ MAGIC(0, "{\"traceEvents\""), "a Chrome JSON trace",
	  "take its kernel part: jq -r .systemTraceEvents FILE | whywait report -" },
	{ MAGIC(0, "{\"schema\""), "a report, not a trace",
	  "give the recording that it was made from" },
	{ MAGIC(0, "\x7f"
		   "ELF"),
	  "a program, not a trace", "record it: sudo whywait record -- PROGRAM" },
};

/* Perfetto has no magic number, but is a row of protobuf fields that are all number 1. */
static bool is_perfetto(struct span head)
{
	struct fields fields = { (const uint8_t *)head.data,
				 (const uint8_t *)head.data + head.length, false };
	bool has_binary = false;
	for (size_t i = 0; i < LESSER(head.length, HEAD_BYTES); i++)
		has_binary |= (unsigned char)head.data[i] < '\t';
	for (int packets = 0; packets < 2 && fields_remain(&fields); packets++)
		if (fields_number(&fields) != '\n' ||
		    (!fields_bytes(&fields).length && !fields.overrun))
			return false;
	return has_binary;
}

static struct error *refuse(const char *what, const char *way)
{
	return error_hint(error_new(ERROR_BAD_TRACE, "it is %s", what), "%s", way);
}

struct error *content_of(struct stream *stream, enum content *content_out)
{
	struct span head = stream_peek(stream, HEAD_BYTES);
	*content_out = SPAN_BEGINS(head, "PERFILE2") || SPAN_BEGINS(head, "2ELIFREP") ? CONTENT_PERF
		       : SPAN_BEGINS(head, PROTO_MAGIC)   ? CONTENT_PROTO
		       : SPAN_BEGINS(head, TRACING_MAGIC) ? CONTENT_TRACE_DAT
							  : CONTENT_TEXT;
	if (*content_out != CONTENT_TEXT)
		return NULL;
	ARRAY_EACH(kind, foreign)
		if (head.length >= kind->offset + kind->length &&
		    memcmp(head.data + kind->offset, kind->magic, kind->length) == 0)
			return refuse(kind->what, kind->way);
	return is_perfetto(head) ? refuse("a Perfetto trace", FROM_PERFETTO) : NULL;
}

static bool holds(const char *folder, const char *name)
{
	AUTO(free) char *path = text_format("%s/%s", folder, name);
	return access(path, F_OK) == 0;
}

struct error *content_refuse_folder(const char *path)
{
	if (holds(path, FORMAT_META_FILE))
		return NULL;
	if (holds(path, "data") && holds(path, "data.0"))
		return refuse("a folder of 'perf record --threads'",
			      "convert it: perf script -i FOLDER | whywait report -");
	if (holds(path, "data") && holds(path, "kcore_dir"))
		return refuse("a folder of 'perf record --kcore'", "give the file 'data' in it");
	if (holds(path, "metadata") || holds(path, "kernel/metadata"))
		return refuse("a CTF trace, as LTTng writes", FROM_CTF);
	return NULL;
}
