/* Analyses one window at a time, on a thread of its own so that the keyboard stays alive. */
#pragma once

#include "analyzer/cli/analysis.h"
#include "analyzer/report/top.h"

struct analyst;

/* The options, with their causes, must outlive the analyst, and are its alone. */
struct error *analyst_new(const struct analysis_options *options, struct analyst **analyst_out)
	MUST_CHECK;
/* Waits for the window in hand. */
void analyst_free(struct analyst *analyst);
DEFINE_AUTO(struct analyst, analyst_free)

/* From analyst_begin until analyst_collect. */
bool analyst_is_busy(const struct analyst *analyst);
struct error *analyst_begin(struct analyst *analyst, const char *path) MUST_CHECK;
/* Readable once there is something to collect. */
int analyst_fd(const struct analyst *analyst);
/* The caller frees the view. A window that could not be analysed gives one that says why. */
struct top_view *analyst_collect(struct analyst *analyst);
