#include "recorder/runtimes/node/loaded.h"

#include "recorder/sampler/objects.h"
#include "recorder/tasks.h"

struct image *loaded_image(int32_t pid, const char *prefix)
{
	AUTO(free) char *path = text_format("/proc/%d/maps", process_living_thread(pid));
	AUTO(fclose) FILE *maps = fopen(path, "re");
	AUTO(free) char *line = NULL;
	AUTO(free) char *longest_path = NULL;
	struct mapping longest = { 0 };
	for (size_t size = 0; maps && getline(&line, &size, maps) > 0;) {
		struct mapping mapping = { .pid = pid };
		if (!mapping_parse(line, &mapping) || mapping.length <= longest.length ||
		    !text_starts_with(basename(mapping.path), prefix))
			continue;
		free(longest_path);
		longest = mapping;
		longest.path = longest_path = text_copy(mapping.path);
	}
	int fd = longest_path ? open_mapped(&longest) : -1;
	return fd < 0 ? NULL : image_open(fd, NULL, longest.start, longest.offset);
}
