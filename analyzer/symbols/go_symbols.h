/* The names that a Go program keeps for its own tracebacks, and that stripping leaves. */
#pragma once

#include "analyzer/symbols/symbol_table.h"

/* Adds nothing unless the binary is from Go 1.18 or later, and has no symbols. Accepts NULL. */
void go_symbols_add(symbol_table *table, const struct binary *binary);
