/*
 * The table of functions, files and lines that a Go program keeps for its own tracebacks (the
 * pclntab), from Go 1.18 on, for 64-bit little-endian machines. Stripping leaves it. Nothing in it
 * is trusted.
 */
#pragma once

#include "common/memory.h"

/* Words of the runtime's moduledata, which says where the table's parts are. */
enum {
	GO_MODULE_BSS = 28,
	GO_MODULE_LEAST_WORDS = 32, /* Those that all versions share. */
};

enum {
	GO_FUNCTION_IS_TOP = 1,   /* Nothing calls it. */
	GO_FUNCTION_MOVES_SP = 2, /* It may have left the stack that it was called on. */
};

/* Reads all of it or fails. */
typedef bool go_memory(void *context, uint64_t address, void *out, size_t size);

struct go_range {
	uint64_t address, size;
};

struct go_table {
	go_memory *read;
	void *context;
	bool is_newer; /* Go 1.20 or later. */
	uint32_t instruction_unit, function_count;
	uint64_t text, text_end;
	struct go_range names, units, files, values, records;
};

struct go_function {
	uint64_t entry, end;
	uint64_t lists; /* Where the rest of its record is. */
	uint32_t name, unit;
	uint32_t frame_sizes, files, lines; /* Tables for go_table_value. */
	uint32_t table_count;
	uint8_t id, flags, data_count;
	bool has_defer;
};

struct go_inlined_call {
	uint32_t name;
	uint8_t id;
	uint64_t parent_pc; /* An address that has the caller's file and line. */
};

/*
 * Looks for the moduledata in these words, and fills in a table that has its first two members.
 * Returns the index of its first word, or count.
 */
size_t go_table_find(struct go_table *table, const uint64_t *words, size_t count);

bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *out);
bool go_table_function_at(const struct go_table *table, uint64_t pc, struct go_function *out);
/* What one of a function's tables has for an address, or -1. */
int32_t go_table_value(const struct go_table *table, const struct go_function *function,
		       uint32_t values, uint64_t pc);
/* False if the code there was not inlined. data is the module's base for functions' data. */
bool go_table_inlined(const struct go_table *table, const struct go_function *function,
		      uint64_t data, uint64_t pc, struct go_inlined_call *out);

/* These cut the text to fit. */
bool go_table_name(const struct go_table *table, uint32_t name, char *out, size_t size);
bool go_table_file(const struct go_table *table, const struct go_function *function, uint64_t pc,
		   char *out, size_t size);
