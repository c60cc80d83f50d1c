/*
 * Native frames are full of dead slots, with return addresses from earlier calls, and a walk from
 * one of those may well hold. So a return address counts only if frame pointers lead to it.
 */
#include "recorder/runtimes/hotspot/search.h"

enum {
	/* How far up the C library, which keeps no frame pointers, may have saved its caller's. */
	C_LIBRARY_BYTES = 1024,
	/* What generated code may push between noting its sp and calling. */
	ANCHOR_SLACK_BYTES = 256,
	/* Between the fp of an interpreted native method and the return address of its call. */
	NATIVE_METHOD_BYTES = 512,
	FRAME_ALIGNMENT = 16,
	LOWEST_CODE = 64 << 10,
};

static uint64_t fp_register(const struct walk *walk)
{
	const struct sample *sample = walk->sample;
	return sample->known_registers >> REGISTER_FRAME & 1 ? sample->registers[REGISTER_FRAME]
							     : 0;
}

/* The VM and the JDK's libraries are built with frame pointers. */
static bool follow_chain(struct walk *walk, uint64_t fp, uint64_t anchor_sp,
			 struct native_frames *native)
{
	for (native->count = 0; native->count < MOST_NATIVE_FRAMES;) {
		if (fp % FRAME_ALIGNMENT || !walk_has(walk, fp))
			return false;
		struct frame caller = { walk_peek(walk, fp + WORD), fp + 2 * WORD,
					walk_peek(walk, fp) };
		if (blobs_contain(&walk->sites->blobs, caller.pc)) {
			native->end = caller.sp;
			return (!anchor_sp || anchor_sp - caller.sp <= ANCHOR_SLACK_BYTES) &&
			       walk_from_caller(walk, caller);
		}
		if (caller.fp <= fp || caller.pc < LOWEST_CODE || walk_has(walk, caller.pc))
			return false;
		native->returns[native->count++] = caller.pc;
		fp = caller.fp;
	}
	return false;
}

static bool follow_any_chain(struct walk *walk, uint64_t anchor_sp, struct native_frames *native)
{
	if (follow_chain(walk, fp_register(walk), anchor_sp, native))
		return true;
	for (uint64_t offset = 0; offset < C_LIBRARY_BYTES; offset += WORD) {
		uint64_t slot = walk_bottom(walk) + offset, fp = walk_peek(walk, slot);
		if (fp > slot && follow_chain(walk, fp, anchor_sp, native))
			return true;
	}
	return false;
}

/* A callee must keep its caller's fp: in the register, or saved somewhere in its frames. */
static bool is_kept(struct walk *walk, uint64_t fp, uint64_t return_slot)
{
	walk->steps_left--;
	return fp == fp_register(walk) ||
	       memmem(walk->sample->stack.data, return_slot - walk_bottom(walk), &fp, sizeof(fp));
}

/* The fp of the native method that the slot returns to, or 0. */
static uint64_t native_method_fp(struct walk *walk, uint64_t slot)
{
	struct site site = sites_find(walk->sites, walk_peek(walk, slot), false);
	if (site.kind == BLOB_WRAPPER)
		return slot + site.extent.bytes - WORD;
	for (uint64_t up = FIXED_FRAME_BYTES;
	     site.kind == BLOB_INTERPRETER && up < NATIVE_METHOD_BYTES; up += WORD) {
		uint64_t fp = slot + up;
		if (!blobs_contain(&walk->sites->blobs, walk_peek(walk, fp + WORD)))
			continue;
		const struct method *method =
			methods_find(&walk->sites->methods, walk_peek(walk, fp - SLOT_METHOD));
		if (method)
			return method->is_native ? fp : 0;
	}
	return 0;
}

/* Other libraries may have no frame pointers. Only a native method can have called those. */
static bool find_native_method(struct walk *walk, struct native_frames *native)
{
	for (uint64_t slot = walk_bottom(walk); walk_has(walk, slot) && walk->steps_left > 0;
	     slot += WORD) {
		uint64_t pc = walk_peek(walk, slot);
		if (!blobs_contain(&walk->sites->blobs, pc))
			continue;
		uint64_t fp = native_method_fp(walk, slot);
		native->end = slot + WORD;
		if (fp && is_kept(walk, fp, slot) &&
		    walk_from_caller(walk, (struct frame){ pc, native->end, fp }))
			return true;
	}
	return false;
}

bool search_and_walk(struct walk *walk, struct frame anchor, struct native_frames *native)
{
	if (follow_any_chain(walk, anchor.sp, native))
		return true;
	native->count = 0;
	if (!anchor.sp)
		return find_native_method(walk, native);
	native->end = anchor.sp;
	return anchor.sp > walk_bottom(walk) && walk_from_caller(walk, anchor);
}
