/* Distinct stacks, by number. Names are looked up only when someone asks for them. */
#pragma once

#include "analyzer/input/input.h"
#include "common/runtime.h"

struct frame {
	const char *function; /* Demangled; or "object+0xoffset". Equal names are equal pointers. */
	const char *object;   /* A file name without its folder; NULL in the kernel or unknown. */
	const char *file;     /* The source file, or NULL. */
	uint32_t line;        /* Or 0. */
	bool in_kernel, is_inlined;
	bool is_named; /* function is a name, not an offset. */
	/* In the C or C++ library, the loader or the vDSO; or in its language's standard library.
	 */
	bool in_runtime;
	bool in_dependency; /* In a package, or in native code that a runtime's frames surround. */
	bool is_stand_in;   /* In a package, but the stack has none of the program's own. */
	bool is_entry;      /* Native code entered the interpreter to call it. */
	enum language language; /* Of the runtime that named it, if one did. */
};

/* Innermost first, without the frames of the scheduler and of tracing itself. */
typedef VECTOR(struct frame) frame_vector;

struct stacks;

/* The frames are borrowed for as long as the stacks live. This one reads only symbol tables. */
const frame_vector *stacks_outline(struct stacks *stacks, uint32_t stack);
/* The same with files, lines and inlined frames. It is slow: ask only for what is shown. */
const frame_vector *stacks_detail(struct stacks *stacks, uint32_t stack);

/*
 * How the thread came into the kernel: a system call as its manual page names it
 * ("fdatasync"), "page fault", or NULL. Equal calls are equal pointers.
 */
const char *stacks_call(struct stacks *stacks, uint32_t stack);
/* The same stack without kernel frames or unnamed generated code; NO_INDEX if nothing is left. */
uint32_t stacks_user_part(struct stacks *stacks, uint32_t stack);
/* That of the runtime which named some of its frames. */
enum language stacks_language(struct stacks *stacks, uint32_t stack);
/* A native stack with an interpreter's frames, as a dump has them, in the interpreter's place. */
uint32_t stacks_join(struct stacks *stacks, uint32_t native, uint32_t interpreted);
/* Whether the innermost frames are those of a hard or soft interrupt. */
bool stacks_in_interrupt(struct stacks *stacks, uint32_t stack);
/* A stack as numbered places in the code, innermost first. The kernel's lead. */
const uint32_t *stacks_places(struct stacks *stacks, uint32_t stack, size_t *depth_out,
			      size_t *kernel_depth_out);
/* By the symbol tables alone. */
const struct frame *stacks_place_frame(struct stacks *stacks, uint32_t place);
bool stacks_place_is_generated(struct stacks *stacks, uint32_t place);

/* Says why frames of the stacks asked for in detail so far have no names. */
void stacks_add_warnings(struct stacks *stacks, warning_vector *warnings);
