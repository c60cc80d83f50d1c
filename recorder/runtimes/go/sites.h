/* What each address in a Go program's code stands for. */
#pragma once

#include "common/go_table.h"
#include "recorder/runtimes/go/build.h"
#include "recorder/runtimes/go/roles.h"

struct go_site {
	uint64_t pc;
	uint64_t entry;  /* Of its function; 0 if it is in none. */
	uint64_t callee; /* If it is the last byte of a direct call. */
	go_roles own_roles, inlined_roles;
	uint32_t frame_size; /* From the stack pointer up to the return address. */
	uint32_t first_frame, depth;
	uint8_t flags; /* Those of its go_function. */
	bool is_standard;
};

struct go_code {
	struct subject *subject;
	struct go_build build;
	struct go_table table;
	uint64_t function_data;
	uint8_t wrapper_id;

	struct map by_pc;
	VECTOR(struct go_site) sites;
	index_vector frames; /* Innermost first, without wrappers. */
};

/* Finds the wrapper's id and the build's root, given an address in runtime.main. */
bool go_code_calibrate(struct go_code *code, uint64_t main_pc);
/* False if the address is in no function, or cannot be looked up now. */
bool go_code_site(struct go_code *code, uint64_t pc, struct go_site *out);
bool go_code_is_full(const struct go_code *code);
/* Empties the cache, which stays usable. */
void go_code_forget(struct go_code *code);
