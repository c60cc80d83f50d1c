/* Names functions. "Shared" is V8's SharedFunctionInfo: what all closures of a function share. */
#pragma once

#include "recorder/runtimes/node/heap.h"

#define ANONYMOUS "<anonymous>"

enum {
	NO_POSITION = -1
};

struct functions {
	struct v8_heap heap;
	struct frame_table *frames;
	struct keys script_keys;
	VECTOR(index_vector) line_ends; /* For each script. */
	size_t line_count;
};

struct function {
	char name[LONGEST_RUNTIME_NAME], file[LONGEST_RUNTIME_NAME];
	enum origin origin;
	uint64_t script; /* 0 for a builtin. */
	int32_t start;   /* In the script, in characters. */
};

void functions_release(struct functions *functions);

/* 0 unless the word leads to one. The closure itself may have been moved by the collector. */
uint64_t function_shared(const struct v8_heap *heap, uint64_t closure);
/* 0 if it has none at present. */
uint64_t function_bytecode(const struct v8_heap *heap, uint64_t shared);
/* Of a function's scope; empty if it has none. */
bool function_scope_name(const struct v8_heap *heap, uint64_t scope,
			 char out[LONGEST_RUNTIME_NAME]);
/* Of any function, also one of C++. */
bool function_name(const struct v8_heap *heap, uint64_t shared, char out[LONGEST_RUNTIME_NAME]);
/* False for all but JavaScript and V8's builtins. */
bool function_read(const struct v8_heap *heap, uint64_t shared, struct function *function);
/* Its number in the table. Without a position, the line is that of its start. */
uint32_t function_frame(struct functions *functions, const struct function *function,
			int32_t position, uint32_t flags);
