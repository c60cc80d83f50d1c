/* Unpacks a tar or zip archive, which may be anyone's. */
#pragma once

#include "common/text.h"

enum {
	MOST_FILES = 1 << 16 /* With folders. */
};

/*
 * Makes only plain files and folders, and all of them within the folder. packed_bytes is the size
 * that the archive came in. ERROR_BAD_TRACE means damage, and leaves what came before.
 */
struct error *unpack(struct span content, uint64_t packed_bytes, int folder_fd) MUST_CHECK;
