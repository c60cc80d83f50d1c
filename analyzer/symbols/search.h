/* The places where an object's files may be. */
#pragma once

#include "analyzer/symbols/objects.h"

/* Fills object->code, or notes why not. */
void search_binary(struct object *object);
/* Fills object->debug, if there is such a file. The binary must have been found. */
void search_debug_file(struct object *object);
