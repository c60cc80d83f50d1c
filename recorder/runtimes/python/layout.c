/*
 * From 3.13 on, _PyRuntime begins with _Py_DebugOffsets, which describes most of what is needed.
 * That table's own layout changes with each minor version. The numbers here are what offsetof gives
 * with each version's internal headers, on a 64-bit machine.
 */
#include "recorder/runtimes/python/layout.h"

#define COOKIE "xdebugpy"
/* The offset is found at this position of _Py_DebugOffsets. */
#define TOLD(position) (IS_TOLD | (position))

enum {
	IS_TOLD = 1 << 30,
	TABLE_BYTES = 1024,
	TABLE_VERSION = 8,
	TABLE_FREE_THREADED = 16,
	FINAL_RELEASE = 0xf0,
	LARGEST_OFFSET = 1 << 20,
};

#define CODE_FROM_3_12 .code_version = 92, .code_framesize = 76

static const struct version {
	uint32_t minor;
	uint8_t return_value, return_const;
	/* Members of a code object that the table leaves out hold only if its size is this. */
	uint32_t code_bytes;
	struct offsets at;
} versions[] = {
	/* clang-format off */
	{ 11, 83, 0, 184, {
		.runtime_interpreters = 40, .runtime_gil = 360,
		.interp_next = 0, .interp_threads = 16, .interp_gc = 648, .interp_sysdict = 904,
		.gc_collecting = 200,
		.thread_next = 8, .thread_interp = 16, .thread_id = 152, .thread_native_id = 160,
		.thread_chunk = 296, .thread_cframe = 56, .current_frame = 8,
		.frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_owner = 69,
		.frame_is_entry = 68, .frame_locals = 72, .frame_stacktop = 64,
		.code_filename = 112, .code_qualname = 128, .code_linetable = 136,
		.code_firstlineno = 72, .code_bytecode = 184,
		.code_stacksize = 68, .code_nlocalsplus = 76,
		.tuple_items = 24, .dict_keys = 32, .ascii_text = 48 } },
	{ 12, 83, 121, 192, {
		.runtime_interpreters = 40,
		.interp_next = 0, .interp_threads = 72, .interp_gc = 112, .interp_sysdict = 352,
		.interp_gil = 384, .gc_collecting = 200,
		.thread_next = 8, .thread_interp = 16, .thread_id = 136, .thread_native_id = 144,
		.thread_chunk = 232, .thread_cframe = 56, .current_frame = 0,
		.frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
		.frame_locals = 72, .frame_stacktop = 64,
		.code_filename = 112, .code_qualname = 128, .code_linetable = 136,
		.code_firstlineno = 68, .code_bytecode = 192, CODE_FROM_3_12,
		.tuple_items = 24, .dict_keys = 32, .ascii_text = 40 } },
	{ 13, 36, 103, 200, {
		.runtime_interpreters = TOLD(40),
		.interp_next = TOLD(64), .interp_threads = TOLD(72), .interp_gc = TOLD(80),
		.interp_sysdict = TOLD(96), .interp_gil = TOLD(112), .gc_collecting = TOLD(576),
		.thread_next = TOLD(168), .thread_interp = TOLD(176), .thread_id = TOLD(192),
		.thread_native_id = TOLD(200), .thread_chunk = TOLD(208), .current_frame = TOLD(184),
		.frame_previous = TOLD(232), .frame_code = TOLD(240), .frame_instruction = TOLD(248),
		.frame_owner = TOLD(264), .frame_locals = TOLD(256), .frame_stacktop = 64,
		.code_filename = TOLD(280), .code_qualname = TOLD(296), .code_linetable = TOLD(304),
		.code_firstlineno = TOLD(312), .code_bytecode = TOLD(344), CODE_FROM_3_12,
		.tuple_items = TOLD(408), .dict_keys = TOLD(456), .ascii_text = TOLD(560) } },
	{ 14, 35, 0, 208, {
		.runtime_interpreters = TOLD(40),
		.interp_next = TOLD(64), .interp_threads = TOLD(72), .interp_gc = TOLD(88),
		.interp_sysdict = TOLD(104), .interp_gil = TOLD(120), .gc_collecting = TOLD(656),
		.thread_next = TOLD(192), .thread_interp = TOLD(200), .thread_id = TOLD(216),
		.thread_native_id = TOLD(224), .thread_chunk = TOLD(232), .current_frame = TOLD(208),
		.frame_previous = TOLD(256), .frame_code = TOLD(264), .frame_instruction = TOLD(272),
		.frame_owner = TOLD(288), .frame_locals = TOLD(280),
		.code_filename = TOLD(320), .code_qualname = TOLD(336), .code_linetable = TOLD(344),
		.code_firstlineno = TOLD(352), .code_bytecode = TOLD(384), CODE_FROM_3_12,
		.tuple_items = TOLD(456), .dict_keys = TOLD(536), .ascii_text = TOLD(640) } },
	{ 15, 33, 0, 208, {
		.runtime_interpreters = TOLD(40),
		.interp_next = TOLD(64), .interp_threads = TOLD(72), .interp_gc = TOLD(88),
		.interp_sysdict = TOLD(104), .interp_gil = TOLD(120),
		.gc_collecting = TOLD(760), .gc_frame = TOLD(768),
		.thread_next = TOLD(192), .thread_interp = TOLD(200), .thread_id = TOLD(240),
		.thread_native_id = TOLD(248), .thread_chunk = TOLD(256), .current_frame = TOLD(208),
		.frame_previous = TOLD(320), .frame_code = TOLD(328), .frame_instruction = TOLD(336),
		.frame_owner = TOLD(352), .frame_locals = TOLD(344),
		.code_filename = TOLD(384), .code_qualname = TOLD(400), .code_linetable = TOLD(408),
		.code_firstlineno = TOLD(416), .code_bytecode = TOLD(448), CODE_FROM_3_12,
		.tuple_items = TOLD(552), .dict_keys = TOLD(632), .ascii_text = TOLD(736) } },
	/* clang-format on */
};

/* It is read from the file, since it is a constant there from the start. */
static bool apply_table(const struct image *image, uint64_t hex_version, struct layout *layout)
{
	uint8_t table[TABLE_BYTES];
	if (!image_read(image, layout->runtime, table, sizeof(table)) ||
	    memcmp(table, COOKIE, strlen(COOKIE)) != 0 ||
	    word_at(table, TABLE_VERSION) != hex_version || word_at(table, TABLE_FREE_THREADED))
		return false;
	uint32_t offsets[sizeof(layout->at) / sizeof(uint32_t)];
	memcpy(offsets, &layout->at, sizeof(offsets));
	ARRAY_EACH(offset, offsets) {
		uint64_t value = *offset & IS_TOLD ? word_at(table, *offset & ~IS_TOLD) : *offset;
		if (value > LARGEST_OFFSET)
			return false;
		*offset = value;
	}
	memcpy(&layout->at, offsets, sizeof(offsets));
	return true;
}

static bool fits(const struct offsets *at)
{
	const struct {
		uint32_t offset, bytes;
	} members[] = {
		{ at->thread_next, THREAD_BYTES },
		{ at->thread_interp, THREAD_BYTES },
		{ at->thread_id, THREAD_BYTES },
		{ at->thread_native_id, THREAD_BYTES },
		{ at->thread_chunk, THREAD_BYTES },
		{ at->current_frame, THREAD_BYTES },
		{ at->frame_previous, FRAME_BYTES },
		{ at->frame_code, FRAME_BYTES },
		{ at->frame_instruction, FRAME_BYTES },
		{ at->frame_owner, FRAME_BYTES },
		{ at->code_filename, at->code_bytecode },
		{ at->code_qualname, at->code_bytecode },
		{ at->code_linetable, at->code_bytecode },
		{ at->code_firstlineno, at->code_bytecode },
	};
	ARRAY_EACH(member, members)
		if (member->offset + sizeof(uint64_t) > member->bytes)
			return false;
	return true;
}

/* Before 3.11 there is no Py_Version, and only the file's name tells. */
static void guess_version(struct subject *subject, const char *path)
{
	const char *name = strstr(basename(path), "python");
	if (!name)
		return;
	name += strlen("python");
	size_t length = LESSER(strspn(name, "0123456789."), sizeof(subject->version) - 1);
	length -= length && name[length - 1] == '.';
	snprintf(subject->version, sizeof(subject->version), "%.*s", (int)length, name);
}

bool python_layout_find(struct subject *subject, const struct image *image,
			struct layout *layout_out)
{
	uint64_t address = image_symbol(image, "Py_Version");
	uint32_t hex;
	if (!address || !image_read(image, address, &hex, sizeof(hex))) {
		guess_version(subject, image->path);
		return false;
	}
	uint32_t major = hex >> 24, minor = hex >> 16 & 0xff;
	snprintf(subject->version, sizeof(subject->version), "%u.%u.%u", major, minor,
		 hex >> 8 & 0xff);
	const struct version *version = NULL;
	ARRAY_EACH(known, versions)
		if (major == 3 && minor == known->minor && (hex & 0xff) == FINAL_RELEASE)
			version = known;
	if (!version)
		return false;
	struct layout layout = { version->at,
				 version->return_value,
				 version->return_const,
				 image_symbol(image, "_PyRuntime"),
				 image_symbol(image, "PyCode_Type"),
				 image_symbol(image, "PyUnicode_Type"),
				 image_symbol(image, "PyBytes_Type"),
				 image_symbol(image, "PyDict_Type") };
	/* It differs in builds with a longer header in each object, as for tracing references. */
	uint64_t code_bytes;
	if (!image_read(image, layout.code_type + TYPE_BASIC_SIZE, &code_bytes,
			sizeof(code_bytes)) ||
	    code_bytes != version->code_bytes ||
	    (layout.at.runtime_interpreters & IS_TOLD && !apply_table(image, hex, &layout)) ||
	    layout.at.code_bytecode != version->code_bytes || !fits(&layout.at))
		return false;
	*layout_out = layout;
	return true;
}
