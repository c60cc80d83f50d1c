/* The graph in Graphviz's language. A vertex has the id v1, v2 and so on, an edge e0, e1. */
#pragma once

#include "analyzer/pictures/drawing.h"

void dot_write(const struct drawing *drawing, bool with_caption, FILE *out);
