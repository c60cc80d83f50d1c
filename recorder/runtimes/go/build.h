/* How a Go program was built, and so whose code each function is. */
#pragma once

#include "recorder/runtimes/reader.h"

struct go_build {
	int minor;                       /* 19 for Go 1.19; 0 if it is not known. */
	char home[LONGEST_RUNTIME_NAME]; /* The path of the main module or package. */
	bool has_modules;
	char root[LONGEST_RUNTIME_NAME]; /* What the standard library's files begin with. */
};

/* Fills in all but the root. */
void go_build_read(struct go_build *build, const struct image *image, struct subject *subject);
enum origin go_build_origin(const struct go_build *build, const char *function, const char *file);
