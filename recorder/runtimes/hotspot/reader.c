#include "recorder/runtimes/reader.h"

static bool is_in(const struct image *image)
{
	(void)image;
	return false;
}

const struct runtime_reader hotspot_reader = { LANGUAGE_JAVA, "libjvm.so*", .is_in = is_in };
