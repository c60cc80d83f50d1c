#include "recorder/runtimes/reader.h"

static bool is_in(const struct image *image)
{
	(void)image;
	return false;
}

const struct runtime_reader node_reader = { LANGUAGE_JAVASCRIPT, "libnode.so*", .is_in = is_in };
