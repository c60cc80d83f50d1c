/* The numbers and names of the recording format. docs/format.md describes each field. */
#pragma once

#include <stddef.h>

#define FORMAT_MAGIC "WHYWAIT\n"
#define FORMAT_DEFAULT_PATH "whywait.data"
#define FORMAT_META_FILE "meta"
#define FORMAT_CPU_FILE "cpu%u"

enum {
	FORMAT_VERSION = 1,
	FORMAT_FILE_HEADER_SIZE = 12,
	FORMAT_SECTION_HEADER_SIZE = 12,
	FORMAT_MAX_SECTION_SIZE = 64 << 20,
	FORMAT_MAX_PAGE_SIZE = 1 << 20,
	FORMAT_MAX_CPUS = 8192,
};

enum section_type {
	SECTION_MACHINE = 1,
	SECTION_EVENT_FORMAT = 2,
	SECTION_DISK = 3,
	SECTION_INTERFACE = 4,
	SECTION_TARGET = 5,
	SECTION_TARGET_PIDS = 6,
	SECTION_RESUME = 7,
	SECTION_TASKS = 8,
	SECTION_PAUSE = 9,
	SECTION_WARNING = 10,
	SECTION_END = 11,
	SECTION_PAGES = 12,
};

enum target_kind {
	TARGET_EVERYTHING = 0,
	TARGET_COMMAND = 1,
	TARGET_PIDS = 2,
	TARGET_COMM = 3,
	TARGET_CGROUP = 4,
};

enum end_reason {
	END_REQUESTED = 0,
	END_SIZE_LIMIT = 1,
	END_DISK_FULL = 2,
	END_IO_ERROR = 3,
};

/* Why a recording ended before it was asked to, in words; NULL if it did not. */
static inline const char *end_reason_text(enum end_reason reason)
{
	switch (reason) {
	case END_REQUESTED:
		return NULL;
	case END_SIZE_LIMIT:
		return "it reached its size limit (--max-size)";
	case END_DISK_FULL:
		return "the disk was full";
	case END_IO_ERROR:
		break;
	}
	return "its data could not be saved";
}
