/* Scrubs the records of tracepoints. Only fields that are known to be harmless survive. */
#pragma once

#include "analyzer/convert/aliases.h"
#include "analyzer/formats/bytes.h"

struct raw_scrubber;

struct raw_scrubber *raw_scrubber_new(struct aliases *aliases, const struct page_layout *layout);
void raw_scrubber_free(struct raw_scrubber *scrubber);
DEFINE_AUTO(struct raw_scrubber, raw_scrubber_free)

void raw_scrubber_add_format(struct raw_scrubber *scrubber, struct span description);
/* Tells the aliases what a task is, if the record is of its birth or of an exec. */
void raw_note_task(struct raw_scrubber *scrubber, uint8_t *record, size_t size);
/* Of a record whose format is not known, only the type is left. */
void raw_scrub(struct raw_scrubber *scrubber, uint8_t *record, size_t size);
