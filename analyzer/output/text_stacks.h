/* The part of the text report that shows whole stacks. */
#pragma once

#include "analyzer/diagnose/result.h"

void write_stacks(const struct graph *graph, const struct finding *finding, FILE *out);
/* "futex on table_lock"; NULL if the call is unknown. The caller frees it. */
char *text_of_call(const struct location *where);
void write_idlers(const struct result *result, FILE *out);
/* "log.c:80, inlined", or the object. The caller frees it. */
char *text_of_place(const struct frame *frame);
