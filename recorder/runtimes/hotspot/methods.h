/* Turns a Method and an index into its bytecodes into a frame. */
#pragma once

#include "recorder/runtimes/hotspot/origins.h"

/* For a place in a method that is not known. */
#define NO_BCI UINT16_MAX

struct method {
	uint32_t class;
	uint32_t selector; /* Methods of the same name have the same number, from 1. */
	const char *name;  /* With its class. */
	uint64_t code;     /* The address of its bytecodes. */
	uint32_t code_size, lines_size;
	bool is_native;
	bool enters_continuation; /* Beyond it are the frames of a virtual thread's carrier. */
};

struct class
{
	uint64_t address, name_symbol, pool;
	const char *name, *file;
	enum origin origin;
	int64_t checked_ns;
	bool is_gone;
};

/* Zeroed but for the pointers, it is empty. */
struct methods {
	const struct vm *vm;
	struct origins *origins;
	struct names names;
	VECTOR(struct class) classes;
	VECTOR(struct method) all;
	struct map class_by_address, by_address, frames;
};

/* NULL unless there is a Method at that address. The result lasts until the next call. */
const struct method *methods_find(struct methods *methods, uint64_t address);
/* 0 if it is not known. */
uint32_t methods_line(const struct methods *methods, const struct method *method, uint32_t bci);
uint32_t methods_frame(struct methods *methods, const struct method *method, uint32_t bci,
		       bool is_inlined);

bool methods_is_full(const struct methods *methods);
/* Leaves it empty and usable. */
void methods_release(struct methods *methods);
