/* What 'whywait requests' prints. */
#pragma once

#include "analyzer/findings/slowest.h"

void write_requests_text(const struct slowest *slowest, FILE *out);
void write_requests_json(const struct slowest *slowest, FILE *out);
