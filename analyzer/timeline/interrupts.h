/* Adds up the time that interrupts take from the threads that they land on. */
#pragma once

#include "analyzer/timeline/builder.h"

/* Takes interrupt and timer events, and ignores others. */
void interrupts_feed(struct builder *builder, const struct event *event, uint32_t current);
