/* Turns raw kernel records into events, with offsets taken from the recorded formats. */
#pragma once

#include "analyzer/formats/page.h"
#include "analyzer/input/event.h"

struct decoder;

struct decoder *decoder_new(const struct page_layout *layout);
void decoder_free(struct decoder *decoder);
struct error *decoder_add_format(struct decoder *decoder, const char *system, const char *format)
	MUST_CHECK;
/* Sets all of the event but its time and CPU. */
struct error *decoder_decode(const struct decoder *decoder, const struct raw_record *record,
			     struct event *event) MUST_CHECK;
