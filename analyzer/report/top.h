/* What 'whywait top' shows of one window. It borrows nothing, and its texts are not escaped. */
#pragma once

#include "analyzer/findings/latency.h"
#include "analyzer/findings/result.h"
#include "analyzer/report/words/words.h"

struct top_view {
	char *heading;
	char *bottleneck; /* The first finding, or why there is none. */
	char *limit;      /* Or NULL. */
	warning_vector warnings;
	struct latency *latency; /* Never NULL, but it may be empty. */
};

/* Takes the latency over. */
struct top_view *top_view_make(const struct result *result, struct latency *latency);
struct top_view *top_view_of_trouble(const char *message);
void top_view_free(struct top_view *view);
/* Starts the heading with the time of day, and tells of windows that were left out. */
void top_view_stamp(struct top_view *view, uint64_t skipped);

void write_top_text(const struct top_view *view, FILE *out);
/* As write_latency_rows, with a line for each process. */
void write_top_processes(const struct latency *latency, size_t width, FILE *out);
