/* What Rust's names and source paths say. */
#pragma once

#include "analyzer/symbols/stacks.h"

/*
 * The same short name from either mangling: without generic arguments, and with a closure or an
 * async body named as the function that it is written in. NULL unless the symbol is Rust's. The
 * caller frees it.
 */
char *rust_plain_name(const char *symbol);
/* Whether it is in the standard library, tokio or mio. */
bool rust_is_runtime(const struct frame *frame);
/* Sets in_dependency for crates that cargo has downloaded, if the stack has other Rust code. */
void rust_mark_dependencies(frame_vector *frames);
