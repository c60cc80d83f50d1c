#include "recorder/runtimes/python/walk.h"

enum {
	REFERENCE_TAGS = 3, /* From 3.14 on, in the low bits of a frame's pointer to its code. */
	LAST_OWNER = 4,
};

/*
 * The frames of ordinary functions lie in order in the thread's chunk. Copying them in one read
 * is cheap, and shows them all at nearly the same moment.
 */
struct window {
	const struct heap *heap;
	uint64_t start;
	size_t size;
	uint8_t bytes[CHUNK_BYTES];
};

bool python_thread_state(const struct heap *heap, uint64_t address, struct thread_state *state_out)
{
	const struct offsets *at = &heap->layout.at;
	uint8_t bytes[THREAD_BYTES];
	if (!remote_read_direct(heap->remote, address, bytes, sizeof(bytes)))
		return false;
	*state_out = (struct thread_state){
		.next = word_at(bytes, at->thread_next),
		.interpreter = word_at(bytes, at->thread_interp),
		.pthread = word_at(bytes, at->thread_id),
		.native_id = word_at(bytes, at->thread_native_id),
		.chunk = word_at(bytes, at->thread_chunk),
		.cframe = at->thread_cframe ? word_at(bytes, at->thread_cframe) : 0,
		.frame = at->thread_cframe ? 0 : word_at(bytes, at->current_frame),
	};
	if (state_out->cframe)
		remote_read_direct(heap->remote, state_out->cframe + at->current_frame,
				   &state_out->frame, sizeof(state_out->frame));
	return true;
}

static void window_begin(struct window *window, const struct heap *heap, uint64_t chunk)
{
	window->heap = heap;
	window->start = chunk;
	window->size = 0;
}

static bool read_link(struct window *window, uint64_t address, struct link *link_out)
{
	const struct offsets *at = &window->heap->layout.at;
	struct remote *remote = window->heap->remote;
	uint64_t within = address - window->start;
	bool is_in_chunk = within <= CHUNK_BYTES - FRAME_BYTES;
	if (is_in_chunk && !window->size &&
	    remote_read_direct(remote, window->start, window->bytes, within + FRAME_BYTES))
		window->size = within + FRAME_BYTES;
	uint8_t alone[FRAME_BYTES];
	const uint8_t *bytes = alone;
	if (is_in_chunk && within + FRAME_BYTES <= window->size)
		bytes = window->bytes + within;
	else if (!remote_read_direct(remote, address, alone, sizeof(alone)))
		return false;
	*link_out = (struct link){
		.address = address,
		.previous = word_at(bytes, at->frame_previous),
		.code = word_at(bytes, at->frame_code) & ~(uint64_t)REFERENCE_TAGS,
		.instruction = word_at(bytes, at->frame_instruction),
		.owner = bytes[at->frame_owner],
		.is_entry = at->frame_is_entry && bytes[at->frame_is_entry],
		.is_executing =
			at->frame_stacktop && int_at(bytes, at->frame_stacktop) == UINT32_MAX,
	};
	return address % sizeof(uint64_t) == 0 && link_out->owner <= LAST_OWNER &&
	       link_out->owner != OWNED_BY_FRAME_OBJECT;
}

bool python_walk(const struct heap *heap, const struct thread_state *state, link_vector *links)
{
	struct window window;
	window_begin(&window, heap, state->chunk);
	links->count = 0;
	for (uint64_t address = state->frame; address && links->count < MOST_LINKS;) {
		struct link link;
		if (!read_link(&window, address, &link))
			return false;
		if (link_is_shim(&link) && links->count)
			VECTOR_LAST(links)->is_entry = true;
		VECTOR_PUSH(links, link);
		address = link.previous;
	}
	return true;
}

bool python_walk_holds(const struct heap *heap, const struct thread_state *state,
		       const link_vector *links)
{
	if (state->frame != (links->count ? links->items[0].address : 0))
		return false;
	struct window window;
	window_begin(&window, heap, state->chunk);
	VECTOR_EACH(link, links) {
		struct link now;
		/* A shim takes a read of its own, and only joins frames that are compared. */
		if (!link_is_shim(link) &&
		    (!read_link(&window, link->address, &now) || now.previous != link->previous ||
		     now.code != link->code || now.instruction != link->instruction))
			return false;
	}
	return true;
}
