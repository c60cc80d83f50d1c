/* Turns the records that BPF wrote into events. */
#pragma once

#include "analyzer/formats/packed_events.h"
#include "analyzer/input/event.h"

/*
 * Sets all of the event but its time and CPU. A record may stand for several events: part counts
 * them from 0, and the result says whether another follows.
 */
bool packed_decode(const struct raw_record *record, uint32_t part, struct event *event);
