#include "analyzer/formats/input_source.h"

#include <sys/stat.h>

#include "analyzer/formats/blob.h"
#include "analyzer/formats/bytes.h"
#include "analyzer/formats/content.h"
#include "analyzer/formats/folder_search.h"
#include "analyzer/formats/recording.h"
#include "analyzer/formats/unpack.h"
#include "common/files.h"

enum {
	TAR_MAGIC_AT = 257,
	TAR_MAGIC_BYTES = 8,
};

static struct error *open_path(struct input_source *source)
{
	struct stat status;
	if (strcmp(source->path, "-") != 0 && stat(source->path, &status) == 0 &&
	    S_ISDIR(status.st_mode))
		return content_refuse_folder(source->path);
	return stream_open(source->path, &source->stream);
}

static struct error *look_inside(struct input_source *source)
{
	char *found = NULL;
	TRY(folder_search(source->unpacked.path ?: source->path, source->unpacked.path != NULL,
			  &found));
	if (!found)
		return NULL;
	free(source->path);
	source->path = found;
	return open_path(source);
}

/* The stream has undone gzip or zstd. */
static bool is_archive(struct stream *stream)
{
	struct span head = stream_peek(stream, TAR_MAGIC_AT + TAR_MAGIC_BYTES);
	if (SPAN_BEGINS(head, "PK\x03\x04"))
		return true;
	/* Text could have the word there by chance, but no NUL after it. */
	return head.length >= TAR_MAGIC_AT + TAR_MAGIC_BYTES &&
	       memcmp(head.data + TAR_MAGIC_AT, "ustar", 5) == 0 &&
	       memchr(head.data + TAR_MAGIC_AT, 0, TAR_MAGIC_BYTES);
}

static struct error *meet_damage(struct input_source *source, bool salvage, struct error *err)
{
	if (!err || err->kind != ERROR_BAD_TRACE)
		return err;
	if (!salvage)
		return error_hint(error_wrap(err, "the archive"), SALVAGE_HINT);
	if (source->damage)
		error_free(err);
	else
		source->damage = error_wrap(err, "the archive");
	return NULL;
}

static struct error *unpack_stream(struct input_source *source, bool salvage)
{
	AUTO(stream_close) struct stream *stream = TAKE(source->stream);
	AUTO(free) char *pattern = text_format("%s/whywait-XXXXXX", path_for_temporaries());
	if (!private_folder_make(&source->unpacked, pattern))
		return error_hint(error_from_errno("cannot make a temporary folder in '%s'",
						   path_for_temporaries()),
				  "set TMPDIR to a folder that you may write to");
	SCOPED(blob_release) struct span content = { 0 };
	TRY(meet_damage(source, salvage, stream_map(stream, &content)));
	struct stat status;
	bool has_size = (strcmp(source->path, "-") == 0 ? fstat(STDIN_FILENO, &status)
							: stat(source->path, &status)) == 0 &&
			S_ISREG(status.st_mode);
	uint64_t packed_bytes = has_size ? (uint64_t)status.st_size : content.length;
	return meet_damage(source, salvage, unpack(content, packed_bytes, source->unpacked.fd));
}

struct error *input_source_unpack(const char *path, bool salvage, struct input_source **source_out)
{
	AUTO(input_source_close) struct input_source *source = NEW(struct input_source);
	source->path = text_copy(path);
	TRY(open_path(source));
	if (source->stream && is_archive(source->stream))
		TRY(unpack_stream(source, salvage));
	*source_out = TAKE(source);
	return NULL;
}

struct error *input_source_search(struct input_source *source)
{
	struct error *err = source->stream ? NULL : look_inside(source);
	return err && source->damage ? error_wrap(err, "%s", source->damage->message) : err;
}

struct error *input_source_open(const char *path, bool salvage, struct input_source **source_out)
{
	AUTO(input_source_close) struct input_source *source = NULL;
	TRY(input_source_unpack(path, salvage, &source));
	TRY(input_source_search(source));
	*source_out = TAKE(source);
	return NULL;
}

void input_source_close(struct input_source *source)
{
	if (!source)
		return;
	stream_close(source->stream);
	private_folder_release(&source->unpacked);
	error_free(source->damage);
	free(source->path);
	free(source);
}
