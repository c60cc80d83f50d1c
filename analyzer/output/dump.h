/* Single events, one a line. */
#pragma once

#include "analyzer/input/event.h"

void write_event_text(const struct event *event, FILE *out);
void write_event_json(const struct event *event, FILE *out);
