#include "recorder/runtimes/reader.h"

static bool is_in(const struct image *image)
{
	(void)image;
	return false;
}

const struct runtime_reader go_reader = { LANGUAGE_GO, NULL, .is_in = is_in };
