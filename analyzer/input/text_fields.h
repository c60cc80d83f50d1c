/* Reads the fields of an event from the way that the kernel, trace-cmd or perf prints them. */
#pragma once

#include "analyzer/input/catalog.h"

/* False if body lacks a field that the event needs. */
bool text_fields_parse(const struct event_spec *spec, const char *body, struct event *event);
/* For a line that may have been cut: whether something follows its last id. */
bool text_fields_are_whole(const struct event_spec *spec, const char *body);
