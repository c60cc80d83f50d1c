/* The kernel's functions by address, so that no address of the kernel need be saved. */
#pragma once

#include "common/memory.h"

struct kernel_function {
	uint64_t address;
	uint32_t name; /* An offset into the text. */
} __attribute__((packed));

struct kernel_names {
	VECTOR(struct kernel_function) functions;
	VECTOR(char) text;
};

/* False if the kernel hides its addresses. */
bool kernel_names_load(struct kernel_names *names);
/* These give NULL for an address in no known function. */
const struct kernel_function *kernel_names_function(const struct kernel_names *names,
						    uint64_t address);
const char *kernel_names_find(const struct kernel_names *names, uint64_t address);
/* 0 if there is no such function. It looks at them all. */
uint64_t kernel_names_address(const struct kernel_names *names, const char *name);
void kernel_names_release(struct kernel_names *names);
