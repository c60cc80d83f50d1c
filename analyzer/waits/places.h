/* The part of a stack that is the program's own, which is what its reader can change. */
#pragma once

#include "analyzer/symbols/stacks.h"
#include "common/keys.h"

/* Whether it is not the kernel's, a standard library's or a runtime's. */
bool places_is_own(const struct frame *frame);
/* The innermost such frame, or NULL. */
const struct frame *places_own_frame(const frame_vector *frames);
/* Whether a frame's function matches one of the globs, which end with NULL. frames may be NULL. */
bool places_pass_through(const frame_vector *frames, const char *const *globs);
/* For a name in brackets. */
#define GLOB_OF(name) ("\\" name)
#define PASSES_THROUGH(frames, ...) \
	places_pass_through(frames, (const char *const[]){ __VA_ARGS__, NULL })
/* The innermost that a runtime named, or NULL. */
const struct frame *places_innermost_in_language(const frame_vector *frames);
/* Whether a runtime named one that is truly the program's own, and no package's. */
bool places_reach_own_code(const frame_vector *frames);
/* Whether they are those of a callback of an event loop, or of the loop itself. */
bool places_in_event_loop(const frame_vector *frames);
/* Whether Python's interpreter is among them. */
bool places_in_python(const frame_vector *frames);
bool places_in_ruby(const frame_vector *frames);
/* These four accept NULL. Whether the thread is a runtime's own, which runs none of the program; */
bool places_keep_house(const frame_vector *frames);
/* a worker of Java's or Python's standard pool; */
bool places_in_pool(const frame_vector *frames);
/* waiting for the result of a task; */
bool places_await_task(const frame_vector *frames);
/* and, being at a futex, taking a Lock or an RLock of Python's. */
bool places_take_python_lock(const frame_vector *frames);
/* Lists the frames that tell a reader where it is: its own if it has any, and named if any are. */
size_t places_telling_frames(const frame_vector *frames, const struct frame **telling, size_t most);
/* Stacks get one number if a reader would take them for one place. Accepts NO_INDEX. */
uint32_t places_number(struct keys *places, struct stacks *stacks, uint32_t stack);
