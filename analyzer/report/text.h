/* Wording that the page shares with the text report. */
#pragma once

#include "analyzer/timeline/timeline.h"

/* "2.0 s, 2 CPUs 65% busy, no events lost". The caller frees it. */
char *text_of_conditions(const struct timeline *timeline);
/* Nothing for one host. */
void text_write_clocks(const struct timeline *timeline, FILE *out);
