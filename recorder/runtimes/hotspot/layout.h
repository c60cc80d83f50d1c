/* Where HotSpot keeps things, from the tables that it exports for debuggers. */
#pragma once

#include "recorder/runtimes/reader.h"

#define ABSENT UINT64_MAX

/* Offsets of fields, unless said otherwise. What this version lacks is ABSENT. */
struct vm_layout {
	/* Addresses of variables. */
	uint64_t major_version, minor_version, security_version, flags, flag_count;
	uint64_t code_heaps, code_low, code_high, interpreter, call_stub_return, thread_list;
	uint64_t oop_base, oop_shift, class_base, class_shift, z_globals;
	uint64_t object_class, vm_symbols;

	/* Sizes of types. */
	uint64_t flag_size, block_size, pc_desc_size, const_method_size, pool_size;

	/* Constants. */
	uint64_t has_lines, header_class_shift;

	uint64_t flag_name, flag_address, list_length, list_items, queue_buffer, queue_limit;
	uint64_t heap_memory, heap_segment_map, heap_segment_shift, space_low, space_high;
	uint64_t block_is_used;

	uint64_t blob_name, blob_size, blob_frame_size, blob_frame_complete, blob_data_offset;
	uint64_t blob_code, blob_code_offset, blob_mutable_data, blob_relocation_size;
	uint64_t nmethod_method, nmethod_id, nmethod_stubs_offset, nmethod_original_pc;
	uint64_t nmethod_deopt, nmethod_deopt_offset, nmethod_handle_deopt;
	uint64_t nmethod_handle_deopt_offset, nmethod_immutable_data, nmethod_metadata_offset;
	uint64_t nmethod_scopes, nmethod_scopes_offset, nmethod_pcs_offset, nmethod_pcs_end_offset;
	uint64_t pc_desc_offset, pc_desc_scope;

	uint64_t method_const, method_access, const_pool, const_words, const_flags;
	uint64_t const_code_size, const_name, pool_holder, pool_length, pool_source_file;
	uint64_t symbol_length, symbol_body;
	uint64_t class_name, class_super, class_mirror, class_loader_data, class_next, class_pool;
	uint64_t class_fields, class_field_stream, loader_object, loader_classes;
	uint64_t object_class_pointer, z_bad_mask, z_load_bad_mask, z_load_shift;

	uint64_t threads_length, threads_items, thread_object, thread_os, os_thread_id;
	uint64_t thread_stack_base, thread_stack_size, thread_pending_monitor, thread_owner_id;
	uint64_t thread_lock_stack, lock_stack_top, lock_stack_base, thread_anchor;
	uint64_t wrapper_anchor, anchor_sp, anchor_pc, anchor_fp;
	uint64_t monitor_object, monitor_owner, monitor_stack_locker;
};

/* Fills in what the tables have. Before the library's constructors have run, that is not all. */
void vm_layout_read(struct vm_layout *layout, struct remote *remote, const struct image *image);
/* Whether the version is a known one, and has all that it should. */
bool vm_layout_is_known(const struct vm_layout *layout, uint32_t version);
