/* The part of a stack that is the program's own, which is what its reader can change. */
#pragma once

#include "analyzer/symbols/stacks.h"
#include "common/keys.h"

/* The innermost frame that is not the kernel's, a standard library's or a runtime's; or NULL. */
const struct frame *places_own_frame(const frame_vector *frames);
/* Lists the frames that tell a reader where it is: its own if it has any, and named if any are. */
size_t places_telling_frames(const frame_vector *frames, const struct frame **telling, size_t most);
/* Stacks get one number if a reader would take them for one place. Accepts NO_INDEX. */
uint32_t places_number(struct keys *places, struct stacks *stacks, uint32_t stack);
