/* Which process has a file, a pipe or a socket open. */
#pragma once

#include <sys/stat.h>

#include "common/error.h"
#include "common/map.h"

enum opened_as {
	OPENED_ANYHOW,
	OPENED_TO_READ,
	OPENED_TO_WRITE,
	OPENED_AND_LOCKED, /* So that the wanted lock has to wait. */
};

struct wanted_lock {
	bool is_flock, is_shared;
	int64_t first, last; /* Bytes. */
};

struct wanted_file {
	dev_t device; /* 0 for a socket. */
	ino_t inode;
	enum opened_as manner;
	struct wanted_lock lock;
};

/*
 * Searches outwards from the pid near, since relatives have like pids, and takes near itself only
 * if there is no other. Gives 0 if it finds none among some thousands of descriptors.
 */
int32_t openers_find(struct wanted_file wanted, int32_t near);
/* Of a pipe; 0 if there is none, or several that could as well be it. */
int32_t openers_find_reader(dev_t device, ino_t inode, int32_t writer);
/* As openers_find, among the keys of pids. */
int32_t openers_find_among(struct wanted_file wanted, const struct map *pids);
/* The device, inode and type of what a link in /proc/PID/fd leads to. */
bool descriptor_status(int folder_fd, const char *link, struct stat *status_out) MUST_CHECK;
