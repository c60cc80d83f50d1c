#include "recorder/runtimes/detect.h"

#include <fnmatch.h>

#include "recorder/tasks.h"

enum {
	MOST_FILES = 16 << 10
};

static const struct runtime_reader *const readers[] = { &go_reader, &hotspot_reader, &python_reader,
							&node_reader };

static bool may_hold(const struct runtime_reader *reader, const char *path)
{
	const char *name = basename(path);
	return !strstr(name, ".so") || (reader->library && fnmatch(reader->library, name, 0) == 0);
}

static struct image *open_image(const struct mapping *mapping)
{
	int fd = open_mapped(mapping);
	return fd < 0 ? NULL : image_open(fd, mapping->path, mapping->start, mapping->offset);
}

const struct runtime_reader *detector_examine(struct detector *detector,
					      const struct mapping *mapping)
{
	bool is_candidate = false;
	ARRAY_EACH(reader, readers)
		is_candidate |= mapping->inode && may_hold(*reader, mapping->path);
	if (!is_candidate)
		return NULL;
	/* A rebuilt program often gets the inode of the old one, but seldom its length. */
	uint64_t file[] = { mapping->device, mapping->inode, mapping->length };
	uint32_t known = keys_find(&detector->files, KEY_OF(file));
	if (known != NO_INDEX)
		return detector->readers.items[known];
	AUTO(image_close) struct image *image = open_image(mapping);
	if (!image)
		return NULL;
	const struct runtime_reader *found = NULL;
	ARRAY_EACH(reader, readers)
		if (!found && may_hold(*reader, mapping->path) && (*reader)->is_in(image))
			found = *reader;
	if (detector->readers.count == MOST_FILES)
		detector_release(detector);
	return *KEYED_ITEM(&detector->files, &detector->readers, KEY_OF(file), found);
}

void detector_release(struct detector *detector)
{
	keys_release(&detector->files);
	free(detector->readers.items);
	*detector = (struct detector){ 0 };
}

enum opening reader_open(const struct runtime_reader *reader, const struct mapping *mapping,
			 struct subject *subject, void **state_out)
{
	AUTO(image_close) struct image *image = open_image(mapping);
	remote_begin(subject->remote, process_living_thread(subject->pid), READS_TO_OPEN);
	return image ? reader->open(subject, image, state_out) : OPEN_LATER;
}
