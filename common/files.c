#include "common/files.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/sendfile.h>

#include "common/text.h"

char *file_text(const char *path_format, ...)
{
	AUTO(free) char *path = TEXT_FORMAT_ARGUMENTS(path_format);
	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	SCOPED(vector_release) VECTOR(char) text = { 0 };
	for (ssize_t got = 1; got > 0; text.count += got) {
		VECTOR_RESERVE(&text, 2048);
		got = read(fd, text.items + text.count, text.capacity - text.count - 1);
		if (got < 0)
			return NULL;
	}
	text.items[text.count] = '\0';
	return TAKE(text.items);
}

bool file_copy(int from, int to, off_t *size_out)
{
	ssize_t sent;
	for (*size_out = 0; (sent = sendfile(to, from, size_out, 1 << 30)) > 0;)
		continue;
	return sent == 0;
}

char *path_folder(const char *path)
{
	AUTO(free) char *copy = text_copy(path);
	return text_copy(dirname(copy));
}

const char *path_for_temporaries(void)
{
	return getenv("TMPDIR") ?: access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

const char *folder_next(DIR *folder)
{
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return entry->d_name;
	return NULL;
}

struct rlimit raise_file_limit(void)
{
	struct rlimit earlier = { 0 };
	if (getrlimit(RLIMIT_NOFILE, &earlier) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ earlier.rlim_max, earlier.rlim_max });
	return earlier;
}
