/* The formats of a comparison. */
#pragma once

#include <stdio.h>

#include "analyzer/findings/comparison.h"
#include "analyzer/report/words/words.h"

void write_diff_text(const struct comparison *comparison, FILE *out);
void write_diff_json(const struct comparison *comparison, FILE *out);
