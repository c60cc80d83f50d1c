/* What the names of kernel functions say about a stack. Lists of them are innermost first. */
#pragma once

#include "common/names.h"

/* It only takes the sample, switches threads or wakes one: every stack would end with it. */
bool kernel_is_machinery(const char *function);
/* It only leads from a system call instruction, or a fault, to the function that handles it. */
bool kernel_is_entry_glue(const char *function);
/* See stacks_call. Empty if there is none. */
struct span kernel_call(const char *const *functions, size_t count);
bool kernel_in_interrupt(const char *const *functions, size_t count);
