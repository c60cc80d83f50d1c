/*
 * The output folder. The recorder is root and the place may be anyone's, so
 * all work goes through descriptors and no symbolic link is followed.
 *
 *   create, { add }..., publish, { add }..., verify, close
 */
#pragma once

#include "common/section.h"
#include "recorder/owner.h"

struct folder {
	int fd;
	const struct owner *owner;
	struct shelf *shelf; /* If not NULL, files go here instead, and fd is -1. */

	const char *path;
	int parent_fd;
	char *name;
	char *draft;        /* Its name while an earlier recording still has its own, or NULL. */
	mode_t found_mode;  /* If it was there already, empty; otherwise 0. */
	struct shelf *made; /* The files that it should hold, other than copies. */
	bool is_published;
};
#define NO_FOLDER ((struct folder){ .fd = -1, .parent_fd = -1 })

/* Says what would keep folder_create from working, and changes nothing. */
struct error *folder_check(const char *path) MUST_CHECK;

/*
 * Makes an empty private folder for path, and leaves an earlier recording where it is. The
 * arguments must outlive the folder, which begins as NO_FOLDER. Close it even on failure.
 */
struct error *folder_create(const char *path, const struct owner *owner, struct folder *folder)
	MUST_CHECK;
/* The same for a new folder in one of ours. It cannot be verified. */
struct error *folder_create_within(const struct folder *parent, const char *name,
				   struct folder *folder) MUST_CHECK;
/* Puts it at its path for good, and an earlier recording at path.old. A failure moves nothing. */
struct error *folder_publish(struct folder *folder) MUST_CHECK;
/* One that was not published is removed. */
void folder_close(struct folder *folder);

/* A cheap look at whether any of its files has been deleted. */
bool folder_has_lost_a_file(const struct folder *folder);
/* Fails unless its path still leads to it, and it holds its files. Nobody may still be adding. */
struct error *folder_verify(const struct folder *folder) MUST_CHECK;

/* Makes a private file and writes its header. The caller closes writer->fd unless it is -1. */
struct error *folder_add_file(const struct folder *folder, const char *name,
			      struct section_writer *writer) MUST_CHECK;
/* The same without a header. folder_verify does not look at it. */
struct error *folder_add_plain_file(const struct folder *folder, const char *name, int *fd_out)
	MUST_CHECK;
/* Copies the start of another file; a shelf only holds it open. False if that failed. */
bool folder_add_copy(const struct folder *folder, const char *name, int fd, uint64_t size);
