#include "recorder/sampler/descriptors.h"

#include <limits.h>

#include "common/units.h"

enum {
	MAX_DESCRIPTORS = 2048,
	/* One that changed this often may have changed and changed back between two looks. */
	RESTLESS_CHANGES = 3,
};

static const char *const calls_on_descriptors[] = {
	"read",     "pread64",    "readv",     "preadv",          "preadv2", "write",
	"pwrite64", "writev",     "pwritev",   "pwritev2",        "fsync",   "fdatasync",
	"syncfs",   "fallocate",  "ftruncate", "sync_file_range", "flock",   "fcntl",
	"ioctl",    "getdents64", "readahead", "fadvise64",
};

/* A tail call can hide __x64_sys_read behind ksys_read, or __x64_sys_fsync behind do_fsync. */
static bool is_call_on_descriptor(const char *function)
{
	static const char *const prefixes[] = { "__x64_sys_", "__arm64_sys_", "__se_sys_",
						"__do_sys_",  "ksys_",        "do_" };
	ARRAY_EACH(prefix, prefixes) {
		if (!text_starts_with(function, *prefix))
			continue;
		const char *name = function + strlen(*prefix);
		ARRAY_EACH(call, calls_on_descriptors)
			if (span_equals((struct span){ name, strcspn(name, ".") }, *call))
				return true;
	}
	return false;
}

static bool is_in_call_on_descriptor(const struct sample *sample)
{
	for (size_t i = 0; i < sample->kernel_depth; i++)
		if (is_call_on_descriptor(sample->kernel_functions[i]))
			return sample->known_registers && sample->first_argument <= INT_MAX;
	return false;
}

static void look(struct descriptor *descriptor, const struct sample *sample)
{
	char link[64], path[PATH_MAX];
	snprintf(link, sizeof(link), "/proc/%d/fd/%d", sample->tid, (int)sample->first_argument);
	ssize_t length = readlink(link, path, sizeof(path) - 1);
	path[length > 0 && path[0] == '/' ? length : 0] = '\0';
	descriptor->checked_ns = monotonic_ns();
	if (strcmp(path, descriptor->path ?: "") == 0)
		return;
	free(descriptor->path);
	descriptor->path = path[0] ? text_copy(path) : NULL;
	descriptor->since_ns = descriptor->checked_ns;
	descriptor->changes++;
}

const char *descriptors_file(struct descriptors *descriptors, const struct sample *sample)
{
	if (!is_in_call_on_descriptor(sample))
		return NULL;
	if (descriptors->all.count == MAX_DESCRIPTORS)
		descriptors_release(descriptors);
	struct descriptor *descriptor =
		MAP_ITEM(&descriptors->indexes, &descriptors->all,
			 map_pair(sample->pid, sample->first_argument), (struct descriptor){ 0 });
	if (descriptor->checked_ns < sample->time_ns)
		look(descriptor, sample);
	/*
	 * A polled thread was in its call a moment ago. Other samples reach us late, when the
	 * number may be another file's, so the name must have been seen both before and after.
	 */
	bool is_sure = sample->kind == SAMPLE_POLLED || (descriptor->since_ns <= sample->time_ns &&
							 descriptor->changes < RESTLESS_CHANGES);
	return is_sure ? descriptor->path : NULL;
}

void descriptors_release(struct descriptors *descriptors)
{
	VECTOR_EACH(descriptor, &descriptors->all)
		free(descriptor->path);
	free(descriptors->all.items);
	map_release(&descriptors->indexes);
	*descriptors = (struct descriptors){ 0 };
}
