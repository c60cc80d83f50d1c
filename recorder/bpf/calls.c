#include "recorder/bpf/calls.h"

#include <fnmatch.h>

#include "common/text.h"
#include "recorder/bpf/generated.h"

static const char *const on_descriptors[] = {
	"read",      "readv",        "pread*",    "readahead",       "write",
	"writev",    "pwrite*",      "f*sync",    "syncfs",          "sync_file_range",
	"fallocate", "ftruncate",    "fadvise64", "flock",           "fcntl",
	"ioctl",     "fstat",        "lseek",     "getdents*",       "send*",
	"recv*",     "accept*",      "connect",   "splice",          "tee",
	"vmsplice",  "epoll_*wait*", "mq_timed*", "copy_file_range", "io_uring_enter",
};

static enum object_kind object_of(const char *call)
{
	if (strcmp(call, "futex") == 0 || strcmp(call, "futex_wait") == 0)
		return OBJECT_FUTEX;
	ARRAY_EACH(glob, on_descriptors)
		if (fnmatch(*glob, call, 0) == 0)
			return OBJECT_OTHER;
	return OBJECT_NONE;
}

void calls_describe(struct settings *settings)
{
	for (size_t call = 0; call < LESSER(call_count, MOST_CALLS); call++)
		settings->object_of_call[call] = object_of(call_names[call] ?: "");
}
