/*
 * Finds in a function's machine code what it does with locks, channels and pools, and how to get
 * each one's address from the function's frame.
 */
#pragma once

#include "recorder/runtimes/go/unwind.h"

enum {
	GO_MOST_OPERATIONS = 64,
	GO_MOST_LOADS = 3,
};

/* The base plus the first offset; then for each load, the word there plus the next offset. */
struct go_value {
	enum {
		BASE_UNKNOWN,
		BASE_ZERO,
		BASE_SP
	} base;
	uint32_t loads;
	uint32_t id; /* Tells unknown bases apart. */
	uint64_t offsets[GO_MOST_LOADS + 1];
};

enum go_operation_kind {
	OPERATION_LOCK,
	OPERATION_READ_LOCK,
	OPERATION_UNLOCK,
	OPERATION_SEND,
	OPERATION_CLOSE,
	OPERATION_RECEIVE,
	OPERATION_BEGIN, /* These four are database/sql's. */
	OPERATION_END,
	OPERATION_QUERY,
	OPERATION_NEXT,
	OPERATION_ENTER, /* The start of a pool's method, whose receiver is the object. */
	OPERATION_KINDS,
};

/* A select has one for each case. */
struct go_operation {
	enum go_operation_kind kind;
	struct go_value object;
	struct go_value element; /* The address of what is sent. */
	bool is_case;
	/* Offsets of itself, and of the last store before it to its object's slot, or 0. */
	uint32_t offset, stored_at;
};

/* A bit for each of a function's operations. */
typedef uint64_t go_operation_set;

/* One instruction. Offsets count from the function's entry. */
struct go_step {
	uint32_t offset;
	uint32_t target; /* Of its jump, or NO_INDEX. */
	bool goes_on, is_switch;
	go_operation_set operations;
};

struct go_listing {
	VECTOR(struct go_step) steps;
	VECTOR(struct go_operation) operations;
};

/* False if the function is too large or cannot be decoded. */
bool go_listing_read(struct go_code *code, const struct go_function *function,
		     struct go_listing *listing);
void go_listing_release(struct go_listing *listing);
/* 0 if it is not known. Slots are reused, so trust only a result that matches another address. */
uint64_t go_value_in(const struct go_value *value, const struct go_stack *stack, uint64_t sp);
