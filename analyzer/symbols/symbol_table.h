/* The functions and globals that a binary's symbol tables name. */
#pragma once

#include "analyzer/symbols/binary.h"
#include "common/names.h"

struct symbol {
	uint64_t address, size;
	const char *name; /* Borrowed from the binary. */
	bool is_local;
};

/* Zeroed, it is empty. */
typedef VECTOR(struct symbol) symbol_table;

/* Adds the binary's functions, or its globals. Accepts NULL. Sort after the last. */
void symbol_table_add(symbol_table *table, const struct binary *binary, bool functions);
/* Keeps one name for each address: the one that a programmer would have written. */
void symbol_table_sort(symbol_table *table);
/* The nearest symbol at or below the address, or NULL. It need not reach that far. */
const struct symbol *symbol_table_below(const symbol_table *table, uint64_t address);

/* Demangled, and without a version, a parameter list or what the optimiser appended. */
const char *symbol_plain_name(struct names *names, const char *name);
