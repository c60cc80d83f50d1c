/* Picks the signs of slowness out of the kernel's pages. */
#pragma once

#include "recorder/slow/trail.h"
#include "recorder/source.h"

struct sign_reader;

/* The source must have its formats. */
struct sign_reader *sign_reader_new(const struct source *source);
void sign_reader_free(struct sign_reader *reader);
void sign_reader_add_page(struct sign_reader *reader, uint8_t *page, struct trail *trail);
