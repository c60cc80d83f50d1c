/* The report's formats. They render a result and compute nothing. */
#pragma once

#include "analyzer/diagnose/result.h"

/* A failure to write shows in the stream's error flag. */
void write_text(const struct result *result, FILE *out);
void write_json(const struct result *result, FILE *out);
void write_dot(const struct result *result, FILE *out);
