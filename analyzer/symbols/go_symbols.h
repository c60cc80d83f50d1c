/* The names that a Go program keeps for its own tracebacks, and that stripping leaves. */
#pragma once

#include "analyzer/symbols/symbol_table.h"
#include "common/go_table.h"

/* False unless the binary is from Go 1.18 or later. The table borrows it. */
bool go_symbols_table(const struct binary *binary, struct go_table *table);
/* Adds nothing unless the binary is from Go 1.18 or later, and has no symbols. Accepts NULL. */
void go_symbols_add(symbol_table *table, const struct binary *binary);
