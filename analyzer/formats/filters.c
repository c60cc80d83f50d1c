#include "analyzer/formats/filters.h"

#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "analyzer/formats/bytes.h"

enum {
	HEAD_BYTES = 256,
	GZIP_OR_ZLIB = 32 + MAX_WBITS,
	LONGEST_CHARACTER = 4,
};

static struct error *damage(const struct stream *inner, const char *kind, const char *cause)
{
	return error_new(ERROR_BAD_TRACE, "byte %" PRIu64 " of its %s data: %s",
			 stream_offset(inner), kind, cause);
}

struct inflater {
	z_stream zlib;
	bool is_between_members;
};

static size_t inflate_some(void *state, struct stream *inner, char *out, size_t room,
			   struct error **failure)
{
	struct inflater *inflater = state;
	z_stream *zlib = &inflater->zlib;
	zlib->next_out = (Bytef *)out;
	for (zlib->avail_out = room; zlib->avail_out == room && !*failure;) {
		struct span in = stream_peek(inner, 2);
		if (inflater->is_between_members && !SPAN_BEGINS(in, "\x1f\x8b"))
			break;
		zlib->next_in = (Bytef *)in.data;
		zlib->avail_in = in.length;
		int status = inflate(zlib, Z_NO_FLUSH);
		stream_skip(inner, in.length - zlib->avail_in);
		inflater->is_between_members = status == Z_STREAM_END;
		if (status == Z_STREAM_END)
			inflateReset(zlib);
		else if (status != Z_OK)
			*failure = damage(inner, "compressed",
					  in.length ? zlib->msg ?: "it is damaged"
						    : "it is cut short");
	}
	return room - zlib->avail_out;
}

static void inflater_free(void *state)
{
	inflateEnd(&((struct inflater *)state)->zlib);
	free(state);
}

static struct stream_filter inflater_new(void)
{
	struct inflater *inflater = NEW(struct inflater);
	memory_require(inflateInit2(&inflater->zlib, GZIP_OR_ZLIB) == Z_OK ? inflater : NULL);
	return (struct stream_filter){ inflate_some, inflater_free, inflater };
}

struct unzstd {
	ZSTD_DCtx *context;
	bool is_between_frames;
};

static size_t unzstd_some(void *state, struct stream *inner, char *out, size_t room,
			  struct error **failure)
{
	struct unzstd *unzstd = state;
	ZSTD_outBuffer output = { out, room, 0 };
	while (!output.pos && !*failure) {
		struct span in = stream_peek(inner, 1);
		if (!in.length && unzstd->is_between_frames)
			break;
		ZSTD_inBuffer input = { in.data, in.length, 0 };
		size_t status = ZSTD_decompressStream(unzstd->context, &output, &input);
		stream_skip(inner, input.pos);
		unzstd->is_between_frames = !status;
		if (ZSTD_isError(status))
			*failure = damage(inner, "zstd", ZSTD_getErrorName(status));
		else if (!in.length && !output.pos)
			*failure = damage(inner, "zstd", "it is cut short");
	}
	return output.pos;
}

static void unzstd_free(void *state)
{
	ZSTD_freeDCtx(((struct unzstd *)state)->context);
	free(state);
}

static struct stream_filter unzstd_new(void)
{
	struct unzstd *unzstd = NEW(struct unzstd);
	unzstd->context = memory_require(ZSTD_createDCtx());
	return (struct stream_filter){ unzstd_some, unzstd_free, unzstd };
}

static size_t put_utf8(char *out, uint32_t character)
{
	size_t more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	out[0] = (char)((more ? 0xff80 >> more : 0) | character >> 6 * more);
	for (size_t i = 1; i <= more; i++)
		out[i] = (char)(0x80 | (character >> 6 * (more - i) & 0x3f));
	return more + 1;
}

static size_t recode_some(void *state, struct stream *inner, char *out, size_t room,
			  struct error **failure)
{
	(void)failure;
	bool big_endian = *(bool *)state;
	size_t size = 0;
	for (struct span in;
	     room - size >= LONGEST_CHARACTER && (in = stream_peek(inner, 4)).length >= 2;) {
		struct bytes units = bytes_of(in, big_endian);
		uint32_t character = bytes_number(&units, 2), next = bytes_number(&units, 2);
		bool is_pair = character >> 10 == 0xd800 >> 10 && next >> 10 == 0xdc00 >> 10;
		size += put_utf8(out + size,
				 is_pair ? 0x10000 + ((character & 0x3ff) << 10 | (next & 0x3ff))
					 : character);
		stream_skip(inner, is_pair ? 4 : 2);
	}
	return size;
}

static struct stream_filter recoder_new(bool big_endian)
{
	bool *state = NEW(bool);
	*state = big_endian;
	return (struct stream_filter){ recode_some, free, state };
}

/* Without a byte-order mark, it shows in that every other byte of plain text is 0. */
static bool is_utf16(struct span head, bool big_endian)
{
	if (span_begins(head, big_endian ? "\xfe\xff" : "\xff\xfe", 2))
		return true;
	bool alternates = head.length >= 16;
	for (size_t i = 0; alternates && i < 16; i++)
		alternates = !head.data[i] == (i % 2 != big_endian);
	return alternates;
}

/* atrace prints a few words, and then "TRACE:" above its data. */
static bool skip_to_atrace_data(struct stream *stream, struct span head)
{
	static const char title[] = "TRACE:\n\x78";
	static const uint8_t zlib_flags[] = { 0x01, 0x5e, 0x9c, 0xda };
	const char *at = memmem(head.data, LESSER(head.length, HEAD_BYTES), title, strlen(title));
	const char *flags = at ? at + strlen(title) : NULL;
	if (!at || flags == head.data + head.length ||
	    !memchr(zlib_flags, *flags, sizeof(zlib_flags)))
		return false;
	stream_skip(stream, flags - 1 - head.data);
	return true;
}

bool filter_for(struct stream *stream, struct stream_filter *filter_out)
{
	struct span head = stream_peek(stream, HEAD_BYTES);
	/* pzstd begins with a frame that is to be skipped. */
	if (SPAN_BEGINS(head, "\x28\xb5\x2f\xfd") || SPAN_BEGINS(head, "\x50\x2a\x4d\x18"))
		*filter_out = unzstd_new();
	else if (SPAN_BEGINS(head, "\x1f\x8b") || skip_to_atrace_data(stream, head))
		*filter_out = inflater_new();
	else if (is_utf16(head, false) || is_utf16(head, true))
		*filter_out = recoder_new(is_utf16(head, true));
	else
		return false;
	return true;
}
