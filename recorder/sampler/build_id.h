/* Just enough of ELF to tell one build from another. */
#pragma once

#include <stdbool.h>

struct build_id {
	char text[2 * 64 + 1]; /* In hexadecimal; empty if there is none. */
};

/* False if the file is not ELF. Only 64-bit files in this machine's byte order yield an id. */
bool build_id_read(int fd, struct build_id *id_out);
