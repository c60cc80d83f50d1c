/* The file in which 'record --hosts' lists its subfolders. People edit it. */
#pragma once

#include "common/text.h"

typedef VECTOR(char *) line_vector;

struct roster_file {
	char *folder;      /* That holds it. NULL if there is none. */
	line_vector names; /* As listed, each once. */
};

/*
 * Looks in the folder, and on down while that holds just one other. A file that lists no recording
 * beside it is some other program's.
 */
struct roster_file roster_file_find(const char *folder);
/* Whether the name is that of a subfolder, and no path. */
bool roster_file_is_plain(const char *name);
void roster_file_release(struct roster_file *file);
