/* The graph in Graphviz's language. A vertex has the id v1, v2 and so on, an edge e0, e1. */
#pragma once

#include "analyzer/report/pictures/drawing.h"
#include "analyzer/report/words/words.h"

void dot_write(const struct drawing *drawing, bool with_caption, FILE *out);
