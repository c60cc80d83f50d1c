#include "analyzer/formats/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/stat.h>

#include "analyzer/formats/blob.h"
#include "analyzer/formats/expansion.h"

enum {
	MOST_DEPTH = 32
};

struct unpacking {
	struct archive *archive;
	int folder_fd;
	uint64_t packed_bytes, unpacked_bytes;
	size_t files;
};

static struct error *damage(const struct unpacking *unpacking)
{
	return error_new(ERROR_BAD_TRACE, "%s",
			 archive_error_string(unpacking->archive) ?: "it is cut short");
}

/* A leading slash and every ".." are dropped. With no symbolic links, nothing else leads out. */
static char *path_within(const char *name)
{
	AUTO(free) char *copy = text_copy(name);
	char *path = text_copy(".");
	for (char *rest = copy, *part; (part = strsep(&rest, "/"));)
		if (*part && strcmp(part, ".") != 0 && strcmp(part, "..") != 0)
			text_append(&path, "/%s", part);
	return path;
}

static struct error *make_way(struct unpacking *unpacking, const char *path)
{
	size_t depth = 0;
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		if (++depth > MOST_DEPTH)
			return error_new(ERROR_BAD_TRACE, "it is more than %d folders deep",
					 MOST_DEPTH);
		AUTO(free) char *folder = span_copy((struct span){ path, slash - path });
		if (mkdirat(unpacking->folder_fd, folder, S_IRWXU) == 0)
			unpacking->files++;
		else if (errno != EEXIST)
			return error_from_errno("cannot make its folder");
	}
	/* As with tar, a later file of the same name wins. */
	unlinkat(unpacking->folder_fd, path, 0);
	return NULL;
}

static struct error *count_bytes(struct unpacking *unpacking, int64_t bytes)
{
	unpacking->unpacked_bytes += bytes;
	return expands_too_much(unpacking->packed_bytes, unpacking->unpacked_bytes,
				STREAM_ALLOWANCE)
		       ? expansion_error()
		       : NULL;
}

static struct error *write_file(struct unpacking *unpacking, const char *path, int64_t size)
{
	int fd = openat(unpacking->folder_fd, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			S_IRUSR | S_IWUSR);
	if (fd < 0)
		return error_from_errno("cannot make a temporary file");
	AUTO(fclose) FILE *file = memory_require(fdopen(fd, "w"));
	setbuf(file, NULL);
	char block[64 * KIB];
	for (ssize_t got; (got = archive_read_data(unpacking->archive, block, sizeof(block)));) {
		if (got < 0)
			return damage(unpacking);
		TRY(count_bytes(unpacking, got));
		TRY(spool_write(file, block, got));
	}
	/* libarchive gives no data for the hole at the end of a sparse file. */
	if (size <= ftello(file))
		return NULL;
	TRY(count_bytes(unpacking, size - ftello(file)));
	return ftruncate(fd, size) == 0 ? NULL : error_from_errno("cannot write a temporary file");
}

static struct error *unpack_entry(struct unpacking *unpacking, struct archive_entry *entry,
				  const char *name)
{
	const char *other_name = archive_entry_hardlink(entry);
	if (!other_name && archive_entry_filetype(entry) != AE_IFREG)
		return NULL;
	if (archive_entry_is_encrypted(entry))
		return error_hint(error_new(ERROR_SYSTEM, "it has a password"),
				  "unpack the archive, and give the folder");
	AUTO(free) char *path = path_within(name);
	AUTO(free) char *original = other_name ? path_within(other_name) : NULL;
	/* tar writes a file that it was given twice as a link to itself. */
	if (original && strcmp(original, path) == 0)
		return NULL;
	TRY(make_way(unpacking, path));
	if (!original)
		return write_file(unpacking, path, archive_entry_size(entry));
	if (linkat(unpacking->folder_fd, original, unpacking->folder_fd, path, 0) != 0)
		return error_new(ERROR_BAD_TRACE, "it is a link to '%s', which is not there",
				 other_name);
	return NULL;
}

static struct error *unpack_entries(struct unpacking *unpacking, struct span content)
{
	if (archive_read_open_memory(unpacking->archive, content.data, content.length) !=
	    ARCHIVE_OK)
		return damage(unpacking);
	struct archive_entry *entry;
	for (int status;
	     (status = archive_read_next_header(unpacking->archive, &entry)) != ARCHIVE_EOF;) {
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return damage(unpacking);
		if (++unpacking->files > MOST_FILES)
			return error_new(ERROR_BAD_TRACE, "it holds more than %s files",
					 show_count(MOST_FILES).text);
		const char *name = archive_entry_pathname(entry);
		if (!name)
			return damage(unpacking);
		struct error *err = unpack_entry(unpacking, entry, name);
		if (err)
			return error_wrap(err, "'%s'", name);
	}
	return NULL;
}

struct error *unpack(struct span content, uint64_t packed_bytes, int folder_fd)
{
	/* libarchive gives names in the locale's encoding, and none that does not fit in it. */
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), earlier = uselocale(utf8);
	struct unpacking unpacking = { memory_require(archive_read_new()), folder_fd,
				       .packed_bytes = packed_bytes };
	archive_read_support_format_tar(unpacking.archive);
	archive_read_support_format_zip(unpacking.archive);
	struct error *err = unpack_entries(&unpacking, content);
	archive_read_free(unpacking.archive);
	uselocale(earlier);
	if (utf8)
		freelocale(utf8);
	return err;
}
