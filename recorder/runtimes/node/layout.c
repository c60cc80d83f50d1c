#include "recorder/runtimes/node/layout.h"

#define CONSTANT_PREFIX "v8dbg_"
#define VERSIONS_SYMBOL "_ZN4node11per_process8metadataE"

static const struct release releases[] = {
	/* Node.js 18 */
	{ 10, 2, .shared_name = 16, .shared_script = 32, .bytecode_positions = 32,
	  .code_header = 128, .code_data = 16, .code_positions = 24, .code_size = 40,
	  .optimized_literals = 2, .optimized_shared = 6, .optimized_inlinings = 7,
	  .reaction_next = 8, .scope_flags = 12 },
	/* 20 */
	{ 11, 3, .shared_name = 16, .shared_script = 32, .bytecode_positions = 32,
	  .code_header = 16, .code_data = 16, .code_positions = 24, .code_size = 56,
	  .optimized_literals = 2, .optimized_shared = 6, .optimized_inlinings = 7,
	  .reaction_next = 8, .scope_flags = 12 },
	/* 22 */
	{ 12, 4, .shared_name = 16, .shared_script = 32, .bytecode_positions = 24,
	  .code_header = 32, .code_data = 8, .code_positions = 16, .code_size = 52,
	  .optimized_literals = 2, .optimized_shared = 6, .optimized_inlinings = 7,
	  .reaction_next = 16, .scope_flags = 12 },
	/* 24 */
	{ 13, 6, .shared_name = 24, .shared_script = 40, .bytecode_positions = 24,
	  .code_header = 32, .code_data = 8, .code_positions = 16, .code_size = 56,
	  .optimized_literals = 3, .optimized_shared = 7, .optimized_inlinings = 8,
	  .reaction_next = 16, .scope_flags = 8, .scope_start = 32 },
	/* 26 */
	{ 14, 6, .shared_name = 24, .shared_script = 40, .bytecode_positions = 24,
	  .code_header = 32, .code_data = 8, .code_positions = 16, .code_size = 56,
	  .optimized_literals = 3, .optimized_shared = 7, .optimized_inlinings = 8,
	  .reaction_next = 16, .scope_flags = 8, .scope_start = 32, .has_position_flags = true },
};

#define AT(member) offsetof(struct layout, member)

/* A name is the start of a symbol, whose end spells a C++ type that changes between versions. */
static const struct constant {
	const char *name;
	size_t offset;
	bool is_optional;
} constants[] = {
	{ "type_Map__", AT(types.map), false },
	{ "type_Script__", AT(types.script), false },
	{ "type_ScopeInfo__", AT(types.scope_info), false },
	{ "type_SharedFunctionInfo__", AT(types.shared), false },
	{ "type_SharedFunctionInfoWrapper__", AT(types.shared_wrapper), true },
	{ "type_FeedbackVector__", AT(types.feedback_vector), false },
	{ "type_BytecodeArray__", AT(types.bytecode), false },
	{ "type_Code__", AT(types.code), false },
	{ "type_InstructionStream__", AT(types.instruction_stream), true },
	{ "type_ByteArray__", AT(types.byte_array), false },
	{ "type_TrustedByteArray__", AT(types.trusted_byte_array), true },
	{ "type_FixedArray__", AT(types.fixed_array), false },
	{ "type_TrustedFixedArray__", AT(types.trusted_fixed_array), true },
	{ "type_ProtectedFixedArray__", AT(types.protected_fixed_array), true },
	{ "type_UncompiledDataWithPreparseData__", AT(types.first_uncompiled), false },
	{ "type_UncompiledDataWithoutPreparseDataWithJob__", AT(types.last_uncompiled), false },
	{ "FirstContextType", AT(types.first_context), false },
	{ "LastContextType", AT(types.last_context), false },
	{ "type_ContextCell__", AT(types.context_cell), true },
	{ "type_JSObject__", AT(types.object), false },
	{ "type_JSFunction__", AT(types.function), false },
	{ "type_JSBoundFunction__", AT(types.bound_function), false },
	{ "type_JSAsyncFunctionObject__", AT(types.async_function), false },
	{ "type_JSPromise__", AT(types.promise), false },
	{ "type_PromiseReaction__", AT(types.reaction), false },
	{ "type_PromiseCapability__", AT(types.capability), false },
	{ "type_PropertyArray__", AT(types.property_array), false },
	{ "class_JSFunction__shared__", AT(function_shared), false },
	{ "class_JSFunction__context__", AT(function_context), false },
	{ "class_BytecodeArray__data__", AT(bytecode_header), false },
	{ "scopeinfo_idx_first_vars", AT(scope_first_local), false },
};

struct survey {
	const struct image *image;
	struct layout *layout;
	uint64_t versions;
	uint32_t major, minor, tagged_size;
	bool has_bytecode_sizes;
};

static uint32_t *constant_in(struct layout *layout, const struct constant *constant)
{
	return (uint32_t *)((char *)layout + constant->offset);
}

/* The file has nothing for a constant that is zero. */
static uint32_t value_at(const struct image *image, uint64_t address)
{
	uint32_t value;
	return image_read(image, address, &value, sizeof(value)) ? value : 0;
}

static void take_constant(struct survey *survey, const char *name, uint64_t address)
{
	ARRAY_EACH(constant, constants)
		if (text_starts_with(name, constant->name))
			*constant_in(survey->layout, constant) = value_at(survey->image, address);
	if (strcmp(name, "TaggedSize") == 0)
		survey->tagged_size = value_at(survey->image, address);
	if (text_starts_with(name, "frametype_") && strstr(name, "ExitFrame") &&
	    !strstr(name, "Wasm"))
		survey->layout->exit_frame_types |= UINT64_C(1)
						    << value_at(survey->image, address) % 64;
}

static bool read_bytecode_sizes(struct survey *survey, uint64_t address, uint64_t size)
{
	size_t count = size / OPERAND_SCALES;
	for (size_t scale = 0; scale < OPERAND_SCALES; scale++)
		if (count > MOST_BYTECODES ||
		    !image_read(survey->image, address + scale * count,
				survey->layout->bytecode_sizes[scale], count))
			return false;
	return true;
}

static void take_symbol(void *context, const char *name, uint64_t address, uint64_t size)
{
	struct survey *survey = context;
	if (text_starts_with(name, CONSTANT_PREFIX))
		take_constant(survey, name + strlen(CONSTANT_PREFIX), address);
	else if (strcmp(name, VERSIONS_SYMBOL) == 0)
		survey->versions = address;
	else if (strcmp(name, "_ZN2v88internal7Version6major_E") == 0)
		survey->major = value_at(survey->image, address);
	else if (strcmp(name, "_ZN2v88internal7Version6minor_E") == 0)
		survey->minor = value_at(survey->image, address);
	else if (strcmp(name, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE") == 0)
		survey->has_bytecode_sizes = read_bytecode_sizes(survey, address, size);
}

bool layout_is_in(const struct image *image)
{
	return image_symbol(image, VERSIONS_SYMBOL);
}

static bool is_complete(const struct survey *survey)
{
	ARRAY_EACH(constant, constants)
		if (!constant->is_optional && !*constant_in(survey->layout, constant))
			return false;
	return survey->tagged_size == sizeof(uint64_t) && survey->layout->exit_frame_types;
}

enum opening layout_read(struct subject *subject, const struct image *image, struct layout *layout)
{
	struct survey survey = { image, .layout = layout };
	image_visit_symbols(image, "", take_symbol, &survey);
	/* Node's own version comes first, as a std::string that a static constructor fills in. */
	uint64_t version = remote_word(subject->remote, survey.versions);
	if (!version)
		return OPEN_LATER;
	remote_string(subject->remote, version, subject->version, sizeof(subject->version));
	if (!survey.has_bytecode_sizes)
		memset(layout->bytecode_sizes, 0, sizeof(layout->bytecode_sizes));
	layout->text = image_section(image, ".text");
	ARRAY_EACH(release, releases)
		if (release->major == survey.major && release->minor == survey.minor)
			layout->release = *release;
#ifdef __x86_64__
	if (layout->release.major && is_complete(&survey))
		return OPENED;
#else
	(void)is_complete; /* Entry frames and code objects are laid out otherwise there. */
#endif
	return OPEN_NEVER;
}
