/* The hosts with their clocks, and each message between them, one a line. */
#pragma once

#include "analyzer/hosts/messages.h"

void write_messages(const struct messages *messages, bool as_json, FILE *out);
