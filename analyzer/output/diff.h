/* The formats of a comparison. */
#pragma once

#include <stdio.h>

#include "analyzer/diagnose/comparison.h"

void write_diff_text(const struct comparison *comparison, FILE *out);
void write_diff_json(const struct comparison *comparison, FILE *out);
