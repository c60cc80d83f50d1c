/* Follows a thread's chain of interpreter frames, without looking at their code. */
#pragma once

#include "recorder/runtimes/python/objects.h"

enum {
	MOST_LINKS = 2 * MOST_RUNTIME_FRAMES,
	CHUNK_BYTES = 16 << 10, /* The least size of a piece of a thread's stack of frames. */
};

enum frame_owner {
	OWNED_BY_THREAD = 0,
	OWNED_BY_GENERATOR = 1,
	OWNED_BY_FRAME_OBJECT = 2,
	OWNED_BY_INTERPRETER = 3, /* A shim on the native stack, as are higher numbers. */
};

/* One frame. */
struct link {
	uint64_t address, previous, code, instruction;
	uint64_t serial; /* Of its code, once that is known. */
	uint8_t owner;
	bool is_entry;
	bool is_executing; /* It awaits no frame of the same run. Never known from 3.14 on. */
};

/* Innermost first. */
typedef VECTOR(struct link) link_vector;

/* What a PyThreadState says at one moment. */
struct thread_state {
	uint64_t next, interpreter, pthread, native_id, chunk, cframe, frame;
};

bool python_thread_state(const struct heap *heap, uint64_t address, struct thread_state *state_out);
/* Replaces the links. False if the chain is broken. A long one is cut at MOST_LINKS. */
bool python_walk(const struct heap *heap, const struct thread_state *state, link_vector *links);
/* Whether a walk would give these links again. It costs less than one. */
bool python_walk_holds(const struct heap *heap, const struct thread_state *state,
		       const link_vector *links);

static inline bool link_is_shim(const struct link *link)
{
	return link->owner >= OWNED_BY_INTERPRETER;
}
