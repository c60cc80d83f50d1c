/* Picks the signs of slowness out of the BPF programs' events. */
#pragma once

#include "common/packed_event.h"
#include "recorder/slow/trail.h"

void signs_add_event(struct trail *trail, int64_t time_ns, const struct packed_event *event);
