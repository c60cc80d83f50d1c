/* The formats of a report, and how one is chosen. */
#pragma once

#include "analyzer/report/formats.h"

#define REPORT_FORMAT_NAMES "text, json, html, dot, svg, png, pdf, folded, pprof or perfetto"

struct report_format {
	const char *name;
	const char *extensions[3];
	struct error *(*write)(const struct report *report, FILE *out);
	struct slowest *(*list_requests)(const struct result *result); /* Or NULL. */
	enum route_detail route;
	bool is_binary, lists_causes;
	bool hides_warnings; /* Its viewers may not show them. */
};

/* A parser for an option whose field is a const struct report_format *. */
struct error *option_report_format(const char *text, void *field);
/* By the file's extension; text for none and for NULL, and with a warning for any other. */
const struct report_format *report_format_for(const char *path);
