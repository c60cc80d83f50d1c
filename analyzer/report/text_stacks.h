/* The part of the text report that shows whole stacks. */
#pragma once

#include "analyzer/findings/result.h"
#include "analyzer/report/words/words.h"

void write_stacks(const struct graph *graph, const struct finding *finding, FILE *out);
void write_idlers(const struct result *result, FILE *out);
/* "log.c:80, inlined", or the object. The caller frees it. */
char *text_of_place(const struct frame *frame);
/* After an empty line. */
void text_write_title(const char *title, FILE *out);
