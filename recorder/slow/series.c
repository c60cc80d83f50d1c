#include "recorder/slow/series.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/map.h"
#include "common/text.h"

void series_release(struct series *series)
{
	VECTOR_EACH(path, &series->paths)
		free(*path);
	free(series->paths.items);
}

char *series_next_path(struct series *series)
{
	int length = (int)strlen(series->output);
	while (length > 1 && series->output[length - 1] == '/')
		length--;
	for (;; series->last_number++) {
		char *path = text_format("%.*s.slow-%u", length, series->output,
					 series->last_number + 1);
		struct stat status;
		if (lstat(path, &status) != 0)
			return path;
		free(path);
	}
}

void series_add(struct series *series, char *path)
{
	VECTOR_PUSH(&series->paths, path);
	series->last_number++;
}

/* A save links the copies of one binary to each other, and they count once. */
static uint64_t folder_bytes(const char *path)
{
	AUTO(closedir) DIR *folder = opendir(path);
	SCOPED(map_release) struct map inodes = { 0 };
	uint64_t bytes = 0;
	struct stat status;
	for (const char *name; (name = folder_next(folder));) {
		if (fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
		    map_get(&inodes, status.st_ino) != NO_INDEX)
			continue;
		map_set(&inodes, status.st_ino, 0);
		bytes += status.st_size;
	}
	return bytes;
}

uint64_t series_bytes(struct series *series)
{
	uint64_t bytes = 0;
	size_t kept = 0;
	VECTOR_EACH(path, &series->paths) {
		uint64_t own = folder_bytes(*path);
		bytes += own;
		if (own)
			series->paths.items[kept++] = *path;
		else
			free(*path);
	}
	series->paths.count = kept;
	return bytes;
}
