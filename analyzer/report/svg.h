/* Has Graphviz lay the graph out. It runs as a child, since its licence forbids linking. */
#pragma once

#include "analyzer/report/pictures/drawing.h"

/* The caller frees *svg_out. */
struct error *svg_lay_out(const struct drawing *drawing, bool with_caption, char **svg_out)
	MUST_CHECK;
