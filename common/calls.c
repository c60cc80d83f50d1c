#include "common/calls.h"

#include <fnmatch.h>

#include "common/memory.h"

bool call_takes_descriptor(const char *call)
{
	static const char *const globs[] = {
		"read",      "readv",        "pread*",    "readahead",       "write",
		"writev",    "pwrite*",      "f*sync",    "syncfs",          "sync_file_range",
		"fallocate", "ftruncate",    "*fadvise*", "flock",           "fcntl",
		"ioctl",     "fstat",        "lseek",     "getdents*",       "send*",
		"recv*",     "accept*",      "connect",   "splice",          "tee",
		"vmsplice",  "epoll_*wait*", "mq_timed*", "copy_file_range", "io_uring_enter",
	};
	ARRAY_EACH(glob, globs)
		if (fnmatch(*glob, call, 0) == 0)
			return true;
	return false;
}
