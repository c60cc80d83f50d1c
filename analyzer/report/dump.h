/* Single events, one a line. */
#pragma once

#include "analyzer/input/input.h"

/* details may be NULL. */
void write_event_text(const struct event *event, const struct sample_details *details, FILE *out);
void write_event_json(const struct event *event, const struct sample_details *details, FILE *out);
