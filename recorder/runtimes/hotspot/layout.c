#include "recorder/runtimes/hotspot/layout.h"

#define AT(member) offsetof(struct vm_layout, member)

enum {
	V17 = 1 << 17,
	V21 = 1 << 21,
	V25 = 1 << 25,
	ALL = V17 | V21 | V25,
	MOST_ENTRIES = 4096,
	LONGEST_NAME = 80,
};

struct row {
	const char *name, *field;
	size_t member;
	uint32_t needed_in;
};

static const struct row fields[] = {
	{ "Abstract_VM_Version", "_vm_major_version", AT(major_version), ALL },
	{ "Abstract_VM_Version", "_vm_minor_version", AT(minor_version), ALL },
	{ "Abstract_VM_Version", "_vm_security_version", AT(security_version), ALL },
	{ "JVMFlag", "flags", AT(flags), ALL },
	{ "JVMFlag", "numFlags", AT(flag_count), ALL },
	{ "CodeCache", "_heaps", AT(code_heaps), ALL },
	{ "CodeCache", "_low_bound", AT(code_low), ALL },
	{ "CodeCache", "_high_bound", AT(code_high), ALL },
	{ "AbstractInterpreter", "_code", AT(interpreter), ALL },
	{ "StubRoutines", "_call_stub_return_address", AT(call_stub_return), ALL },
	{ "ThreadsSMRSupport", "_java_thread_list", AT(thread_list), ALL },
	{ "CompressedOops", "_narrow_oop._base", AT(oop_base), V17 | V21 },
	{ "CompressedOops", "_base", AT(oop_base), V25 },
	{ "CompressedOops", "_narrow_oop._shift", AT(oop_shift), V17 | V21 },
	{ "CompressedOops", "_shift", AT(oop_shift), V25 },
	{ "CompressedKlassPointers", "_narrow_klass._base", AT(class_base), V17 | V21 },
	{ "CompressedKlassPointers", "_base", AT(class_base), V25 },
	{ "CompressedKlassPointers", "_narrow_klass._shift", AT(class_shift), V17 | V21 },
	{ "CompressedKlassPointers", "_shift", AT(class_shift), V25 },
	{ "ZGlobalsForVMStructs", "_instance_p", AT(z_globals), 0 },
	{ "vmClasses", "_klasses[static_cast<int>(vmClassID::Object_klass_knum)]", AT(object_class),
	  ALL },
	{ "Symbol", "_vm_symbols[0]", AT(vm_symbols), ALL },
	{ "JVMFlag", "_name", AT(flag_name), ALL },
	{ "JVMFlag", "_addr", AT(flag_address), ALL },
	{ "GrowableArrayBase", "_len", AT(list_length), ALL },
	{ "GrowableArray<int>", "_data", AT(list_items), ALL },
	{ "StubQueue", "_stub_buffer", AT(queue_buffer), ALL },
	{ "StubQueue", "_buffer_limit", AT(queue_limit), ALL },
	{ "CodeHeap", "_memory", AT(heap_memory), ALL },
	{ "CodeHeap", "_segmap", AT(heap_segment_map), ALL },
	{ "CodeHeap", "_log2_segment_size", AT(heap_segment_shift), ALL },
	{ "VirtualSpace", "_low", AT(space_low), ALL },
	{ "VirtualSpace", "_high", AT(space_high), ALL },
	{ "HeapBlock::Header", "_used", AT(block_is_used), ALL },
	{ "CodeBlob", "_name", AT(blob_name), ALL },
	{ "CodeBlob", "_size", AT(blob_size), ALL },
	{ "CodeBlob", "_frame_size", AT(blob_frame_size), ALL },
	{ "CodeBlob", "_frame_complete_offset", AT(blob_frame_complete), ALL },
	{ "CodeBlob", "_data_offset", AT(blob_data_offset), ALL },
	{ "CodeBlob", "_code_begin", AT(blob_code), V17 | V21 },
	{ "CodeBlob", "_code_offset", AT(blob_code_offset), V25 },
	{ "CodeBlob", "_mutable_data", AT(blob_mutable_data), V25 },
	{ "CodeBlob", "_relocation_size", AT(blob_relocation_size), V25 },
	{ "CompiledMethod", "_method", AT(nmethod_method), V17 | V21 },
	{ "nmethod", "_method", AT(nmethod_method), V25 },
	{ "nmethod", "_compile_id", AT(nmethod_id), ALL },
	{ "nmethod", "_stub_offset", AT(nmethod_stubs_offset), ALL },
	{ "nmethod", "_orig_pc_offset", AT(nmethod_original_pc), ALL },
	{ "CompiledMethod", "_deopt_handler_begin", AT(nmethod_deopt), V17 | V21 },
	{ "nmethod", "_deopt_handler_offset", AT(nmethod_deopt_offset), V25 },
	{ "CompiledMethod", "_deopt_mh_handler_begin", AT(nmethod_handle_deopt), V17 | V21 },
	{ "nmethod", "_deopt_mh_handler_offset", AT(nmethod_handle_deopt_offset), V25 },
	{ "nmethod", "_immutable_data", AT(nmethod_immutable_data), V25 },
	{ "nmethod", "_metadata_offset", AT(nmethod_metadata_offset), V17 | V21 },
	{ "CompiledMethod", "_scopes_data_begin", AT(nmethod_scopes), V17 | V21 },
	{ "nmethod", "_scopes_data_offset", AT(nmethod_scopes_offset), V25 },
	{ "nmethod", "_scopes_pcs_offset", AT(nmethod_pcs_offset), ALL },
	{ "nmethod", "_dependencies_offset", AT(nmethod_pcs_end_offset), V17 | V21 },
	{ "PcDesc", "_pc_offset", AT(pc_desc_offset), ALL },
	{ "PcDesc", "_scope_decode_offset", AT(pc_desc_scope), ALL },
	{ "Method", "_constMethod", AT(method_const), ALL },
	{ "Method", "_access_flags", AT(method_access), ALL },
	{ "ConstMethod", "_constants", AT(const_pool), ALL },
	{ "ConstMethod", "_constMethod_size", AT(const_words), ALL },
	{ "ConstMethod", "_flags", AT(const_flags), V17 },
	{ "ConstMethod", "_flags._flags", AT(const_flags), V21 | V25 },
	{ "ConstMethod", "_code_size", AT(const_code_size), ALL },
	{ "ConstMethod", "_name_index", AT(const_name), ALL },
	{ "ConstantPool", "_pool_holder", AT(pool_holder), ALL },
	{ "ConstantPool", "_length", AT(pool_length), ALL },
	{ "ConstantPool", "_source_file_name_index", AT(pool_source_file), ALL },
	{ "Symbol", "_length", AT(symbol_length), ALL },
	{ "Symbol", "_body", AT(symbol_body), ALL },
	{ "Klass", "_name", AT(class_name), ALL },
	{ "Klass", "_super", AT(class_super), ALL },
	{ "Klass", "_java_mirror", AT(class_mirror), ALL },
	{ "Klass", "_class_loader_data", AT(class_loader_data), ALL },
	{ "Klass", "_next_link", AT(class_next), ALL },
	{ "InstanceKlass", "_constants", AT(class_pool), ALL },
	{ "InstanceKlass", "_fields", AT(class_fields), V17 },
	{ "InstanceKlass", "_fieldinfo_stream", AT(class_field_stream), V21 | V25 },
	{ "ClassLoaderData", "_class_loader", AT(loader_object), ALL },
	{ "ClassLoaderData", "_klasses", AT(loader_classes), ALL },
	{ "oopDesc", "_metadata._klass", AT(object_class_pointer), ALL },
	{ "ZGlobalsForVMStructs", "_ZAddressBadMask", AT(z_bad_mask), 0 },
	{ "ZGlobalsForVMStructs", "_ZPointerLoadBadMask", AT(z_load_bad_mask), 0 },
	{ "ZGlobalsForVMStructs", "_ZPointerLoadShift", AT(z_load_shift), 0 },
	{ "ThreadsList", "_length", AT(threads_length), ALL },
	{ "ThreadsList", "_threads", AT(threads_items), ALL },
	{ "JavaThread", "_threadObj", AT(thread_object), ALL },
	{ "JavaThread", "_osthread", AT(thread_os), V17 | V21 },
	{ "Thread", "_osthread", AT(thread_os), V25 },
	{ "OSThread", "_thread_id", AT(os_thread_id), ALL },
	{ "JavaThread", "_stack_base", AT(thread_stack_base), ALL },
	{ "JavaThread", "_stack_size", AT(thread_stack_size), ALL },
	{ "JavaThread", "_current_pending_monitor", AT(thread_pending_monitor), ALL },
	{ "JavaThread", "_monitor_owner_id", AT(thread_owner_id), V25 },
	{ "JavaThread", "_lock_stack", AT(thread_lock_stack), V21 | V25 },
	{ "LockStack", "_top", AT(lock_stack_top), V21 | V25 },
	{ "LockStack", "_base[0]", AT(lock_stack_base), V21 | V25 },
	{ "JavaThread", "_anchor", AT(thread_anchor), ALL },
	{ "JavaCallWrapper", "_anchor", AT(wrapper_anchor), ALL },
	{ "JavaFrameAnchor", "_last_Java_sp", AT(anchor_sp), ALL },
	{ "JavaFrameAnchor", "_last_Java_pc", AT(anchor_pc), ALL },
	{ "JavaFrameAnchor", "_last_Java_fp", AT(anchor_fp), ALL },
	{ "ObjectMonitor", "_object", AT(monitor_object), ALL },
	{ "ObjectMonitor", "_owner", AT(monitor_owner), ALL },
	{ "ObjectMonitor", "_stack_locker", AT(monitor_stack_locker), V25 },
};

static const struct row sizes[] = {
	{ "JVMFlag", "", AT(flag_size), ALL },
	{ "HeapBlock", "", AT(block_size), ALL },
	{ "PcDesc", "", AT(pc_desc_size), ALL },
	{ "ConstMethod", "", AT(const_method_size), ALL },
	{ "ConstantPool", "", AT(pool_size), ALL },
};

static const struct row constants[] = {
	{ "ConstMethod::_has_linenumber_table", "", AT(has_lines), V17 },
	{ "ConstMethodFlags::_misc_has_linenumber_table", "", AT(has_lines), V21 | V25 },
	{ "markWord::klass_shift", "", AT(header_class_shift), V25 },
};

/* The library has a variable for each member of an entry, which holds its offset. */
static const struct table {
	const char *entries, *stride, *name, *field, *value, *address;
	size_t value_size;
	const struct row *rows;
	size_t count;
} tables[] = {
	{ "Structs", "StructEntryArrayStride", "StructEntryTypeNameOffset",
	  "StructEntryFieldNameOffset", "StructEntryOffsetOffset", "StructEntryAddressOffset",
	  sizeof(uint64_t), fields, ARRAY_SIZE(fields) },
	{ "Types", "TypeEntryArrayStride", "TypeEntryTypeNameOffset", NULL, "TypeEntrySizeOffset",
	  NULL, sizeof(uint64_t), sizes, ARRAY_SIZE(sizes) },
	{ "IntConstants", "IntConstantEntryArrayStride", "IntConstantEntryNameOffset", NULL,
	  "IntConstantEntryValueOffset", NULL, sizeof(uint32_t), constants, ARRAY_SIZE(constants) },
	{ "LongConstants", "LongConstantEntryArrayStride", "LongConstantEntryNameOffset", NULL,
	  "LongConstantEntryValueOffset", NULL, sizeof(uint64_t), constants,
	  ARRAY_SIZE(constants) },
};

#define PREFIX "gHotSpotVM"

struct exports {
	struct remote *remote;
	struct names names;
	VECTOR(uint64_t) values;
};

static void exports_release(struct exports *exports)
{
	names_release(&exports->names);
	free(exports->values.items);
}

static void take_export(void *context, const char *name, uint64_t address, uint64_t size)
{
	(void)size;
	struct exports *exports = context;
	if (exports->values.count < MOST_ENTRIES &&
	    names_number(&exports->names, span_of(name + strlen(PREFIX))) == exports->values.count)
		VECTOR_PUSH(&exports->values, remote_word(exports->remote, address));
}

static uint64_t exported(const struct exports *exports, const char *name)
{
	uint32_t index = name ? keys_find(&exports->names.keys, (struct key){ name, strlen(name) })
			      : NO_INDEX;
	return index < exports->values.count ? exports->values.items[index] : 0;
}

static void read_table(struct vm_layout *layout, const struct exports *exports,
		       const struct table *table)
{
	struct remote *remote = exports->remote;
	uint64_t entry = exported(exports, table->entries),
		 stride = exported(exports, table->stride),
		 name_at = exported(exports, table->name),
		 field_at = exported(exports, table->field),
		 value_at = exported(exports, table->value),
		 address_at = exported(exports, table->address);
	for (int i = 0; i < MOST_ENTRIES; i++, entry += stride) {
		char name[LONGEST_NAME], field[LONGEST_NAME] = "";
		if (!remote_string(remote, remote_word(remote, entry + name_at), name,
				   sizeof(name)))
			return;
		if (table->field)
			remote_string(remote, remote_word(remote, entry + field_at), field,
				      sizeof(field));
		for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
			if (*row->name != *name || strcmp(row->name, name) != 0 ||
			    strcmp(row->field, field) != 0)
				continue;
			/* Only a static field has an address. */
			uint64_t value =
				table->address ? remote_word(remote, entry + address_at) : 0;
			value = value ?: remote_number(remote, entry + value_at, table->value_size);
			memcpy((char *)layout + row->member, &value, sizeof(value));
		}
	}
}

void vm_layout_read(struct vm_layout *layout, struct remote *remote, const struct image *image)
{
	SCOPED(exports_release) struct exports exports = { .remote = remote };
	image_visit_symbols(image, PREFIX, take_export, &exports);
	memset(layout, UINT8_MAX, sizeof(*layout));
	ARRAY_EACH(table, tables)
		read_table(layout, &exports, table);
}

bool vm_layout_is_known(const struct vm_layout *layout, uint32_t version)
{
	uint32_t bit = version < 32 ? UINT32_C(1) << version : 0;
	ARRAY_EACH(table, tables) {
		for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
			uint64_t value;
			memcpy(&value, (const char *)layout + row->member, sizeof(value));
			if (row->needed_in & bit && value == ABSENT)
				return false;
		}
	}
	return bit & ALL;
}
