/* The evidence for a finding, which follows the first screen. */
#pragma once

#include "analyzer/report/words/words.h"

void write_details(const struct result *result, const struct finding *finding, FILE *out);
