#include "analyzer/hosts/roster_file.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/format.h"
#include "common/names.h"

#define BLANKS " \t"

enum {
	MOST_BYTES = 1 << 20,
	MOST_DEPTH = 8,
};

/* Editors on Windows may save it so. Returns NULL if it is not valid. */
static char *from_utf16(char *bytes, size_t size)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	if ((intptr_t)converter == -1)
		return NULL;
	size_t room = 2 * size;
	AUTO(free) char *text = NEW_ARRAY(char, room + 1);
	char *end = text;
	bool is_valid = iconv(converter, &bytes, &size, &end, &room) != (size_t)-1;
	iconv_close(converter);
	return is_valid ? TAKE(text) : NULL;
}

static char *read_text(const char *folder)
{
	AUTO(free) char *path = text_format("%s/" FORMAT_HOSTS_FILE, folder);
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MOST_BYTES)
		return NULL;
	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO(free) char *bytes = NEW_ARRAY(char, status.st_size + 1);
	ssize_t size = fd < 0 ? -1 : read(fd, bytes, status.st_size);
	if (size < 0)
		return NULL;
	if (text_starts_with(bytes, "\xff\xfe") || text_starts_with(bytes, "\xfe\xff"))
		return from_utf16(bytes, size);
	return text_copy(bytes + (text_starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0));
}

/* A shell completes a folder's name with a slash, and find begins it with a dot. */
static struct span name_in(const char *line)
{
	line += strspn(line, BLANKS);
	line += text_starts_with(line, "./") ? 2 : 0;
	size_t length = *line == '#' ? 0 : strlen(line);
	while (length && strchr(BLANKS "/", line[length - 1]))
		length--;
	return (struct span){ line, length };
}

static line_vector read_names(const char *folder)
{
	AUTO(free) char *text = read_text(folder);
	SCOPED(names_release) struct names seen = { 0 };
	line_vector names = { 0 };
	for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
		struct span name = name_in(line);
		if (name.length && names_number(&seen, name) == names.count)
			VECTOR_PUSH(&names, span_copy(name));
	}
	return names;
}

bool roster_file_is_plain(const char *name)
{
	return !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static bool has_meta(const char *folder, const char *name)
{
	AUTO(free) char *path = text_format("%s/%s/" FORMAT_META_FILE, folder, name);
	return access(path, F_OK) == 0;
}

/* Hidden files, and what macOS adds to an archive, do not count. */
static char *only_entry_of(const char *folder)
{
	AUTO(closedir) DIR *entries = opendir(folder);
	AUTO(free) char *only = NULL;
	for (const char *name; (name = folder_next(entries));) {
		if (*name == '.' || strcmp(name, "__MACOSX") == 0)
			continue;
		if (only)
			return NULL;
		only = text_format("%s/%s", folder, name);
	}
	return TAKE(only);
}

struct roster_file roster_file_find(const char *folder)
{
	struct roster_file file = { .folder = text_copy(folder) };
	for (int depth = 0; depth < MOST_DEPTH && file.folder && !has_meta(file.folder, ".");
	     depth++) {
		file.names = read_names(file.folder);
		VECTOR_EACH(name, &file.names)
			if (roster_file_is_plain(*name) && has_meta(file.folder, *name))
				return file;
		char *next = only_entry_of(file.folder);
		roster_file_release(&file);
		file.folder = next;
	}
	roster_file_release(&file);
	return file;
}

void roster_file_release(struct roster_file *file)
{
	VECTOR_EACH(name, &file->names)
		free(*name);
	free(file->names.items);
	free(file->folder);
	*file = (struct roster_file){ 0 };
}
