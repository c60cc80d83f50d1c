#include "recorder/runtimes/reader.h"

static bool is_in(const struct image *image)
{
	(void)image;
	return false;
}

const struct runtime_reader python_reader = { LANGUAGE_PYTHON, "libpython3*", .is_in = is_in };
