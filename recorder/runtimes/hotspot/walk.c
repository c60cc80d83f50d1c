#include "recorder/runtimes/hotspot/walk.h"

enum {
	LARGEST_FRAME = 512 << 10,
	LARGEST_CUT_FRAME = 2 << 10,
	LARGEST_STUB_FRAME = 4 << 10,
	LARGEST_CALL_WRAPPER_DISTANCE = 4 << 10,
};

/* What a frame has called. That decides which return addresses it can have. */
struct callee {
	enum {
		CALLEE_JAVA,
		CALLEE_VM_STUB, /* It can stand in for any method, and stop any at a safepoint. */
		CALLEE_ROUTINE, /* A stub with no fixed frame, such as one that copies arrays. */
		CALLEE_NATIVE,
	} kind;
	uint32_t selector; /* Of a method, or 0. */
};

static const struct callee from_native = { CALLEE_NATIVE, 0 }, from_any_method = { CALLEE_JAVA, 0 };

enum step {
	STEP_FAILED,
	STEP_ON,
	STEP_DONE,
};

static uint64_t word_at(struct walk *walk, uint64_t address)
{
	if (walk_has(walk, address))
		return walk_peek(walk, address);
	if (address - walk_bottom(walk) > walk->sample->stack.length + LARGEST_FRAME)
		return 0;
	/* A polled thread is still where it was. */
	if (walk->sample->kind == SAMPLE_POLLED)
		return vm_word(walk->sites->blobs.vm, address);
	walk->is_past_end = true;
	return 0;
}

static void push_site(struct walk *walk, const struct site *site)
{
	for (uint32_t i = 0; i < site->depth; i++)
		runtime_stack_push(walk->stack, walk->sites->frames.items[site->first_frame + i]);
}

static struct frame caller_by_size(struct walk *walk, struct frame frame, struct extent extent)
{
	uint64_t sp = frame.sp + extent.bytes;
	return (struct frame){ word_at(walk, sp - WORD), sp,
			       extent.has_saved_fp ? word_at(walk, sp - 2 * WORD) : frame.fp };
}

static struct frame caller_by_fp(struct walk *walk, uint64_t fp)
{
	return (struct frame){ word_at(walk, fp + WORD), fp + 2 * WORD, word_at(walk, fp) };
}

/* The frame has its bytecode pointer as of its last call. A running method has a newer one. */
static enum step leave_interpreted(struct walk *walk, struct frame *frame, uint64_t newer_bcp,
				   struct callee *callee)
{
	uint64_t fp = frame->fp;
	if (fp % WORD || fp < frame->sp + FIXED_FRAME_BYTES || fp - frame->sp > LARGEST_FRAME)
		return STEP_FAILED;
	uint64_t bcp = word_at(walk, fp - SLOT_BCP), address = word_at(walk, fp - SLOT_METHOD);
	/* What lies far beyond the copy is more likely a register that was no fp. */
	if (walk->is_past_end)
		return fp - frame->sp <= LARGEST_CUT_FRAME ? STEP_DONE : STEP_FAILED;
	const struct method *method = methods_find(&walk->sites->methods, address);
	if (!method)
		return STEP_FAILED;
	uint64_t bci =
		(newer_bcp - method->code < method->code_size ? newer_bcp : bcp) - method->code;
	if (method->is_native ? bcp && bci : bci >= method->code_size)
		return STEP_FAILED;
	runtime_stack_push(walk->stack, methods_frame(&walk->sites->methods, method,
						      method->is_native ? NO_BCI : bci, false));
	*callee = (struct callee){ CALLEE_JAVA, method->selector };
	/* A compiled caller's frame was stretched to hold the arguments. */
	*frame = caller_by_fp(walk, fp);
	frame->sp = word_at(walk, fp - SLOT_SENDER_SP);
	return walk->is_past_end || frame->sp > fp ? STEP_ON : STEP_FAILED;
}

/* Native code called Java here. If Java had called that code, the VM noted where. */
static enum step leave_call_stub(struct walk *walk, struct frame *frame)
{
	const struct vm_layout *at = &walk->sites->blobs.vm->at;
	if (frame->fp < frame->sp || frame->fp - frame->sp > LARGEST_STUB_FRAME)
		return STEP_FAILED;
	uint64_t wrapper = word_at(walk, frame->fp - SLOT_CALL_WRAPPER);
	if (walk->is_past_end)
		return STEP_DONE;
	if (wrapper - frame->fp > LARGEST_CALL_WRAPPER_DISTANCE)
		return STEP_FAILED;
	uint64_t anchor = wrapper + at->wrapper_anchor, sp = word_at(walk, anchor + at->anchor_sp);
	if (!sp)
		return STEP_DONE;
	*frame = (struct frame){ word_at(walk, anchor + at->anchor_pc) ?: word_at(walk, sp - WORD),
				 sp, word_at(walk, anchor + at->anchor_fp) };
	return sp > wrapper ? STEP_ON : STEP_FAILED;
}

/* Code whose frames have no fixed size keeps an fp. */
static struct frame caller_of(struct walk *walk, struct frame frame, struct extent extent)
{
	bool has_fp = frame.fp >= frame.sp && frame.fp - frame.sp < LARGEST_STUB_FRAME;
	if (!extent.bytes)
		return has_fp ? caller_by_fp(walk, frame.fp) : (struct frame){ 0 };
	return caller_by_size(walk, frame, extent);
}

static struct callee as_callee(const struct site *site)
{
	if (site->kind != BLOB_STUB)
		return (struct callee){ CALLEE_JAVA, site->selector };
	return (struct callee){ site->is_routine ? CALLEE_ROUTINE : CALLEE_VM_STUB, 0 };
}

static bool compiled_can_have_called(const struct site *site, struct callee callee)
{
	switch (callee.kind) {
	case CALLEE_JAVA:
		return site->is_described && (!site->callee_selector || !callee.selector ||
					      site->callee_selector == callee.selector);
	case CALLEE_VM_STUB:
		return true;
	case CALLEE_ROUTINE:
		return site->calls_stub;
	case CALLEE_NATIVE:
		return site->calls_native;
	}
	return false;
}

static bool can_have_called(struct walk *walk, const struct site *site, struct frame frame,
			    struct callee callee)
{
	switch (site->kind) {
	case BLOB_INTERPRETER:
		return callee.kind == CALLEE_JAVA || callee.kind == CALLEE_VM_STUB ||
		       !word_at(walk, frame.fp - SLOT_LAST_SP);
	case BLOB_COMPILED:
		return compiled_can_have_called(site, callee);
	case BLOB_WRAPPER:
		return callee.kind != CALLEE_JAVA || site->enters_continuation;
	case BLOB_STUB:
		return callee.kind != CALLEE_JAVA;
	case BLOB_TRAMPOLINE:
	case BLOB_NONE:
		break;
	}
	return false;
}

static enum step step(struct walk *walk, struct frame *frame, struct callee *callee)
{
	if (callee->kind != CALLEE_NATIVE && frame->pc == walk->call_stub_return) {
		*callee = from_native;
		return leave_call_stub(walk, frame);
	}
	/* The rest of a virtual thread's frames are on the heap. */
	if (callee->kind != CALLEE_NATIVE && frame->pc && frame->pc == walk->continuation_return)
		return STEP_DONE;
	struct site site = sites_find(walk->sites, frame->pc, false);
	if (site.kind == BLOB_COMPILED && site.is_deoptimized) {
		uint32_t blob = site.blob;
		site = sites_find(walk->sites, word_at(walk, frame->sp + site.original_pc_offset),
				  false);
		if (site.kind != BLOB_COMPILED || site.blob != blob)
			return walk->is_past_end ? STEP_DONE : STEP_FAILED;
	}
	if (!can_have_called(walk, &site, *frame, *callee))
		return STEP_FAILED;
	*callee = as_callee(&site);
	if (site.kind == BLOB_INTERPRETER)
		return leave_interpreted(walk, frame, 0, callee);
	push_site(walk, &site);
	if (site.enters_continuation)
		return STEP_DONE;
	*frame = caller_of(walk, *frame, site.extent);
	return STEP_ON;
}

/* Adds to the frames that are there. On failure it leaves them as they were. */
static bool walk_on(struct walk *walk, struct frame frame, struct callee callee)
{
	size_t depth = walk->stack->depth;
	enum step result = STEP_ON;
	while (result == STEP_ON && !walk->is_past_end && walk->stack->depth < MOST_RUNTIME_FRAMES)
		result = walk->steps_left-- > 0 ? step(walk, &frame, &callee) : STEP_FAILED;
	walk->is_past_end = false;
	if (result == STEP_FAILED)
		walk->stack->depth = depth;
	return result != STEP_FAILED;
}

bool walk_from_caller(struct walk *walk, struct frame frame)
{
	walk->stack->depth = 0;
	walk->is_past_end = false;
	if (walk_on(walk, frame, from_native))
		return walk->stack->depth;
	/* A wrapper or a stub that pushed more than its frame before the call has kept an fp. */
	struct site site = sites_find(walk->sites, frame.pc, false);
	uint64_t sp = frame.fp + 2 * WORD - site.extent.bytes;
	if ((site.kind != BLOB_WRAPPER && site.kind != BLOB_STUB) || sp <= frame.sp ||
	    sp - frame.sp > LARGEST_STUB_FRAME)
		return false;
	frame.sp = sp;
	return walk_on(walk, frame, from_native) && walk->stack->depth;
}

static bool start_in_interpreter(struct walk *walk, struct frame frame)
{
	uint64_t bcp = walk->sample->registers[REGISTER_BCP];
	if (!walk_has(walk, frame.fp))
		return false;
	if (frame.fp < frame.sp + FIXED_FRAME_BYTES) {
		/* The frame is being built, so only its callers can be told. */
		struct frame caller = caller_by_fp(walk, frame.fp);
		caller.sp = frame.fp == frame.sp ? bcp : word_at(walk, frame.fp - SLOT_SENDER_SP);
		return caller.sp > frame.fp && walk_on(walk, caller, from_any_method);
	}
	uint64_t last_sp = word_at(walk, frame.fp - SLOT_LAST_SP);
	/* Newer versions count it in words from the fp. */
	last_sp = (int64_t)last_sp < 0 ? frame.fp + last_sp * WORD : last_sp;
	/* Between two methods, fp may still be that of a frame far outside. */
	if (last_sp && last_sp != bcp && last_sp - frame.sp > 2 * WORD)
		return false;
	struct callee callee;
	return leave_interpreted(walk, &frame, bcp, &callee) == STEP_ON &&
	       walk_on(walk, frame, callee);
}

static bool start_in_stub(struct walk *walk, struct frame frame, const struct site *site)
{
	struct extent no_frame = { WORD, false };
	if (site->kind == BLOB_TRAMPOLINE)
		return walk_on(walk, caller_by_size(walk, frame, no_frame), from_any_method);
	struct frame caller = caller_of(walk, frame, site->extent);
	/* A few routines make no frame. In the others, the top of the stack may be a dead slot. */
	return walk_on(walk, caller.pc ? caller : caller_by_size(walk, frame, no_frame),
		       as_callee(site));
}

bool walk_from_registers(struct walk *walk)
{
	const uint64_t *registers = walk->sample->registers;
	struct frame frame = { registers[REGISTER_PC], registers[REGISTER_STACK],
			       registers[REGISTER_FRAME] };
	struct site site = sites_find(walk->sites, frame.pc, true);
	walk->stack->depth = 0;
	walk->is_past_end = false;
	push_site(walk, &site);
	bool holds = false;
	if (site.kind == BLOB_INTERPRETER)
		holds = start_in_interpreter(walk, frame);
	else if (site.kind == BLOB_STUB || site.kind == BLOB_TRAMPOLINE)
		holds = start_in_stub(walk, frame, &site);
	else if (site.kind != BLOB_NONE && !site.enters_continuation)
		holds = walk_on(walk, caller_by_size(walk, frame, site.extent), as_callee(&site));
	walk->stack->depth = holds ? walk->stack->depth : 0;
	return walk->stack->depth;
}
