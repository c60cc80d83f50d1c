/* Opens a file as the loader has mapped it. V8 may map part of its own code a second time. */
#pragma once

#include "recorder/runtimes/image.h"

/* The file whose name, without the folder, begins so; or NULL. The image has no path. */
struct image *loaded_image(int32_t pid, const char *prefix);
