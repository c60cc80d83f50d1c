#include "analyzer/symbols/jit.h"

#include <fcntl.h>

#include "analyzer/symbols/binary.h"
#include "common/units.h"

/* For coarse file times, and for the time that the recorder takes to finish. */
#define CLOCK_SLACK_S 2.0

/* On the recording's clock; INT64_MAX if it is not known. */
static int64_t process_start_ns(const struct jit_maps *maps, int32_t pid)
{
	VECTOR_EACH(change, &maps->file->changes)
		if (change->kind == CHANGE_FORK && change->pid == pid && change->parent_pid != pid)
			return change->time_ns;
	/* Threads are listed oldest first, and the main one may have exited. */
	VECTOR_EACH(stretch, &maps->recording->stretches)
		VECTOR_EACH(task, &stretch->tasks)
			if (task->pid == pid)
				return task->start_ns;
	return INT64_MAX;
}

int jit_open_original(const struct jit_maps *maps, int32_t pid)
{
	const struct recording *recording = maps->recording;
	AUTO(free) char *path = text_format("/tmp/perf-%d.map", pid);
	struct stat map, meta;
	AUTO(close) int fd = open_regular(AT_FDCWD, path, O_NOFOLLOW, &map);
	if (fd < 0 || !recording->complete ||
	    fstatat(recording->folder_fd, FORMAT_META_FILE, &meta, 0) != 0)
		return -1;
	/* Pids are used again. The meta file's time ties the recording's clock to the calendar. */
	double age_s = (double)meta.st_mtime - (double)map.st_mtime;
	double life_s = to_seconds(recording->end_ns) - to_seconds(process_start_ns(maps, pid));
	return age_s >= -CLOCK_SLACK_S && age_s <= life_s + CLOCK_SLACK_S ? take_fd(&fd) : -1;
}

/* "START SIZE name", both numbers in hexadecimal. */
static void add_line(struct jit_maps *maps, struct jit_map *map, const char *line)
{
	char *size, *name;
	struct jit_function function = { .start = strtoull(line, &size, 16) };
	function.size = strtoull(size, &name, 16);
	if (name == size || *name != ' ')
		return;
	name += strspn(name, " ");
	size_t length = strcspn(name, "\r\n");
	while (length && name[length - 1] == ' ')
		length--;
	if (!length)
		return;
	function.name = names_keep(maps->names, (struct span){ name, length });
	VECTOR_PUSH(&map->functions, function);
}

static struct jit_map read_map(struct jit_maps *maps, int32_t pid)
{
	struct jit_map map = { .pid = pid };
	if (!maps->recording)
		return map;
	AUTO(free) char *copy = text_format(FORMAT_JIT_FILE, pid);
	struct stat status;
	int fd = open_regular(maps->recording->folder_fd, copy, O_NOFOLLOW, &status);
	if (fd < 0)
		fd = jit_open_original(maps, pid);
	if (fd < 0)
		return map;
	AUTO(fclose) FILE *stream = memory_require(fdopen(fd, "r"));
	AUTO(free) char *line = NULL;
	for (size_t room = 0; getline(&line, &room, stream) > 0;)
		add_line(maps, &map, line);
	return map;
}

const char *jit_name(struct jit_maps *maps, int32_t pid, uint64_t address)
{
	const struct jit_map *map =
		MAP_ITEM(&maps->by_pid, &maps->all, (uint32_t)pid, read_map(maps, pid));
	/* A later line replaces an earlier one. */
	for (size_t i = map->functions.count; i--;) {
		const struct jit_function *function = &map->functions.items[i];
		if (address - function->start < function->size)
			return function->name;
	}
	return NULL;
}

void jit_maps_release(struct jit_maps *maps)
{
	VECTOR_EACH(map, &maps->all)
		free(map->functions.items);
	free(maps->all.items);
	map_release(&maps->by_pid);
}
