/* Turns raw kernel records into events, with offsets taken from the recorded formats. */
#pragma once

#include "analyzer/formats/page.h"
#include "analyzer/formats/tracing_data.h"
#include "analyzer/input/event.h"
#include "analyzer/input/input.h"

struct decoder;

struct decoder *decoder_new(const struct page_layout *layout);
void decoder_free(struct decoder *decoder);
struct error *decoder_add_format(struct decoder *decoder, const char *system, const char *format)
	MUST_CHECK;
/* Warns of each event that we would use but cannot read. */
struct decoder *decoder_of_tracing_data(const struct tracing_data *tracing,
					warning_vector *warnings);
enum event_type decoder_type_of(const struct decoder *decoder, uint64_t id);
/* Sets all of the event but its time and CPU. */
struct error *decoder_decode(const struct decoder *decoder, const struct raw_record *record,
			     struct event *event) MUST_CHECK;
