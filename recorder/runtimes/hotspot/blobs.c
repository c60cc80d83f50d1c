#include "recorder/runtimes/hotspot/blobs.h"

enum {
	FREE_SEGMENT = 0xff,
	MOST_HOPS = 1024,
	MOST_FRAME_WORDS = 64 << 10,
};

bool blobs_init(struct blobs *blobs, const struct vm *vm)
{
	const struct vm_layout *at = &vm->at;
	uint64_t queue = vm_word(vm, at->interpreter), list = vm_word(vm, at->code_heaps);
	*blobs = (struct blobs){ vm, vm_word(vm, at->code_low), vm_word(vm, at->code_high),
				 vm_word(vm, queue + at->queue_buffer),
				 .interpreter_size = vm_u32(vm, queue + at->queue_limit) };
	uint32_t count = vm_u32(vm, list + at->list_length);
	for (uint32_t i = 0; i < LESSER(count, MOST_CODE_HEAPS); i++)
		blobs->heaps[i] = vm_word(vm, vm_word(vm, list + at->list_items) + i * WORD);
	return blobs->heaps[0] && blobs_contain(blobs, blobs->interpreter);
}

void blobs_release(struct blobs *blobs)
{
	free(blobs->all.items);
	blobs->all = (typeof(blobs->all)){ 0 };
	map_release(&blobs->by_address);
}

/* A heap's map has a byte for each segment, which says how far to go back towards its block. */
static uint64_t start_in_heap(const struct vm *vm, uint64_t heap, uint64_t pc)
{
	const struct vm_layout *at = &vm->at;
	uint64_t low = vm_word(vm, heap + at->heap_memory + at->space_low);
	if (pc < low || pc >= vm_word(vm, heap + at->heap_memory + at->space_high))
		return 0;
	uint32_t shift = vm_u32(vm, heap + at->heap_segment_shift) % 32;
	uint64_t map = vm_word(vm, heap + at->heap_segment_map + at->space_low),
		 segment = (pc - low) >> shift;
	for (int i = 0; i < MOST_HOPS; i++) {
		uint8_t back = vm_byte(vm, map + segment);
		if (back == FREE_SEGMENT || back > segment)
			return 0;
		uint64_t block = low + (segment << shift);
		if (!back)
			return vm_byte(vm, block + at->block_is_used) ? block + at->block_size : 0;
		segment -= back;
	}
	return 0;
}

/* No two compilations have the same number. */
static uint64_t identity_of(const struct vm *vm, uint64_t address, enum blob_kind kind)
{
	bool is_method = kind == BLOB_COMPILED || kind == BLOB_WRAPPER;
	return map_pair(vm_u32(vm, address + (is_method ? vm->at.nmethod_id : vm->at.blob_name)),
			vm_u32(vm, address + vm->at.blob_size));
}

static void read_nmethod(const struct vm *vm, struct blob *blob)
{
	const struct vm_layout *at = &vm->at;
	uint64_t start = blob->address, pcs_end;
	blob->method = vm_word(vm, start + at->nmethod_method);
	blob->stubs = start + vm_u32(vm, start + at->nmethod_stubs_offset);
	blob->original_pc_offset = vm_u32(vm, start + at->nmethod_original_pc);
	blob->pc_descs = vm_u32(vm, start + at->nmethod_pcs_offset);
	if (at->nmethod_immutable_data == ABSENT) {
		blob->deopt_handlers[0] = vm_word(vm, start + at->nmethod_deopt);
		blob->deopt_handlers[1] = vm_word(vm, start + at->nmethod_handle_deopt);
		blob->metadata = start + vm_u32(vm, start + at->nmethod_metadata_offset);
		blob->scopes = vm_word(vm, start + at->nmethod_scopes);
		blob->pc_descs += start;
		pcs_end = start + vm_u32(vm, start + at->nmethod_pcs_end_offset);
	} else {
		uint64_t data = vm_word(vm, start + at->nmethod_immutable_data);
		blob->deopt_handlers[0] = start + vm_u32(vm, start + at->nmethod_deopt_offset);
		blob->deopt_handlers[1] =
			start + vm_u32(vm, start + at->nmethod_handle_deopt_offset);
		blob->metadata = vm_word(vm, start + at->blob_mutable_data) +
				 vm_u32(vm, start + at->blob_relocation_size);
		blob->scopes = pcs_end = data + vm_u32(vm, start + at->nmethod_scopes_offset);
		blob->pc_descs += data;
	}
	blob->pc_desc_count = (pcs_end - blob->pc_descs) / (at->pc_desc_size ?: 1);
}

static enum blob_kind kind_of(const char *name, uint32_t frame_words)
{
	if (strcmp(name, "nmethod") == 0)
		return frame_words ? BLOB_COMPILED : BLOB_NONE;
	/* Those without a frame link method handles. */
	if (strcmp(name, "native nmethod") == 0)
		return frame_words ? BLOB_WRAPPER : BLOB_TRAMPOLINE;
	if (strstr(name, "vtable") || strstr(name, "adapters") || strstr(name, "InlineCache"))
		return BLOB_TRAMPOLINE;
	for (const char *letter = name; *letter; letter++)
		if (*letter < ' ' || *letter > '~')
			return BLOB_NONE;
	return *name ? BLOB_STUB : BLOB_NONE;
}

static bool read_blob(const struct vm *vm, uint64_t address, struct blob *blob)
{
	const struct vm_layout *at = &vm->at;
	char name[64];
	if (!remote_string(vm->remote, vm_word(vm, address + at->blob_name), name, sizeof(name)))
		return false;
	uint32_t words = vm_u32(vm, address + at->blob_frame_size);
	words = words < MOST_FRAME_WORDS ? words : 0;
	*blob = (struct blob){ address, .checked_ns = vm->now_ns, .kind = kind_of(name, words),
			       .code_end = address + vm_u32(vm, address + at->blob_data_offset),
			       .frame_bytes = words * WORD };
	blob->identity = identity_of(vm, address, blob->kind);
	blob->code = at->blob_code == ABSENT ? address + vm_u32(vm, address + at->blob_code_offset)
					     : vm_word(vm, address + at->blob_code);
	int16_t complete = (int16_t)vm_u16(vm, address + at->blob_frame_complete);
	blob->frame_complete = blob->code + GREATER(complete, 0);
	if (blob->kind == BLOB_COMPILED || blob->kind == BLOB_WRAPPER) {
		read_nmethod(vm, blob);
	} else if (blob->kind != BLOB_NONE) {
		AUTO(free) char *label = text_format("[stub] %s", name);
		blob->stub_frame = vm_frame(vm, label);
	}
	return blob->kind != BLOB_NONE && !remote_is_spent(vm->remote);
}

bool blobs_is_current(struct blobs *blobs, uint32_t index)
{
	struct blob *blob = &blobs->all.items[index];
	if (blob->kind != BLOB_NONE && blobs->vm->now_ns >= blob->checked_ns + TRUSTED_NS) {
		blob->checked_ns = blobs->vm->now_ns;
		if (identity_of(blobs->vm, blob->address, blob->kind) != blob->identity)
			blob->kind = BLOB_NONE;
	}
	return blob->kind != BLOB_NONE;
}

uint32_t blobs_find(struct blobs *blobs, uint64_t pc)
{
	uint64_t address = 0;
	for (size_t i = 0; i < MOST_CODE_HEAPS && blobs->heaps[i] && !address; i++)
		address = start_in_heap(blobs->vm, blobs->heaps[i], pc);
	uint32_t index = map_get(&blobs->by_address, address);
	if (index == NO_INDEX || !blobs_is_current(blobs, index)) {
		struct blob blob;
		if (!address || !read_blob(blobs->vm, address, &blob))
			return NO_INDEX;
		index = blobs->all.count;
		map_set(&blobs->by_address, address, index);
		VECTOR_PUSH(&blobs->all, blob);
	}
	const struct blob *blob = &blobs->all.items[index];
	return pc >= blob->code && pc < blob->code_end ? index : NO_INDEX;
}
