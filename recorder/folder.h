/*
 * The output folder. The recorder is root and the place may be anyone's, so
 * all work goes through descriptors and no symbolic link is followed.
 */
#pragma once

#include "common/section.h"
#include "recorder/owner.h"

struct folder {
	int fd;
	const struct owner *owner;
	struct shelf *shelf; /* If not NULL, files go here instead, and fd is -1. */
};

/* Says what would keep folder_create from working, and changes nothing. */
struct error *folder_check(const char *path) MUST_CHECK;

/* Makes an empty private folder at path. An earlier recording there becomes path.old. */
struct error *folder_create(const char *path, const struct owner *owner, struct folder *folder_out)
	MUST_CHECK;
/* Makes a private file and writes its header. The caller closes writer->fd unless it is -1. */
struct error *folder_add_file(const struct folder *folder, const char *name,
			      struct section_writer *writer) MUST_CHECK;
/* Copies the start of another file; a shelf only holds it open. False if that failed. */
bool folder_add_copy(const struct folder *folder, const char *name, int fd, uint64_t size);
