#include "recorder/runtimes/hotspot/oops.h"

#include "recorder/runtimes/hotspot/fields.h"

enum {
	MOST_FLAGS = 4096,
	MOST_SUPERCLASSES = 16,
	MOST_CHARACTERS = 512,
	SHIFT_MASK = 63,
	MARK_FORWARDED = 3,
};

static const struct {
	const char *class, *name, *older_name;
} field_names[FIELD_COUNT] = {
	[FIELD_STRING_VALUE] = { "java/lang/String", "value", NULL },
	[FIELD_STRING_CODER] = { "java/lang/String", "coder", NULL },
	[FIELD_THREAD_NAME] = { "java/lang/Thread", "name", NULL },
	[FIELD_THREAD_BLOCKER] = { "java/lang/Thread", "parkBlocker", NULL },
	[FIELD_THREAD_IN_VM] = { "java/lang/Thread", "eetop", NULL },
	[FIELD_LOCK_OWNER] = { "java/util/concurrent/locks/AbstractOwnableSynchronizer",
			       "exclusiveOwnerThread", NULL },
	[FIELD_CLASS_DOMAIN] = { "java/lang/Class", "protectionDomain", "protection_domain" },
	[FIELD_DOMAIN_SOURCE] = { "java/security/ProtectionDomain", "codesource", NULL },
	[FIELD_SOURCE_LOCATION] = { "java/security/CodeSource", "locationNoFragString", NULL },
	[FIELD_MAIN_CLASS] = { "sun/launcher/LauncherHelper", "appClass", NULL },
};

void oops_init(struct oops *oops, const struct vm *vm)
{
	const struct vm_layout *at = &vm->at;
	*oops = (struct oops){ vm, .oop_base = vm_word(vm, at->oop_base),
			       .class_base = vm_word(vm, at->class_base),
			       .oop_shift = vm_u32(vm, at->oop_shift) & SHIFT_MASK,
			       .class_shift = vm_u32(vm, at->class_shift) & SHIFT_MASK };
	const struct {
		const char *name;
		bool *value;
	} wanted[] = { { "UseCompressedOops", &oops->has_narrow_oops },
		       { "UseCompressedClassPointers", &oops->has_narrow_classes },
		       { "UseCompactObjectHeaders", &oops->has_compact_headers },
		       { "UseZGC", &oops->has_colours } };
	uint64_t flag = vm_word(vm, at->flags), count = vm_word(vm, at->flag_count);
	for (uint64_t i = 0; i < LESSER(count, MOST_FLAGS); i++, flag += at->flag_size) {
		char name[32];
		if (!remote_string(vm->remote, vm_word(vm, flag + at->flag_name), name,
				   sizeof(name)))
			continue;
		ARRAY_EACH(one, wanted)
			if (strcmp(one->name, name) == 0)
				*one->value = vm_byte(vm, vm_word(vm, flag + at->flag_address));
	}
}

/* ZGC mends a pointer only when it is next used. Until then its object may be elsewhere. */
static uint64_t without_colour(const struct oops *oops, uint64_t pointer)
{
	const struct vm *vm = oops->vm;
	if (!oops->has_colours)
		return pointer;
	uint64_t globals = vm_word(vm, vm->at.z_globals);
	bool is_shifted = vm->at.z_load_bad_mask != ABSENT;
	/* 21 has both kinds of ZGC. */
	if (is_shifted == (vm->at.z_bad_mask != ABSENT) || vm->version == 21)
		return 0;
	uint64_t mask = is_shifted ? vm->at.z_load_bad_mask : vm->at.z_bad_mask;
	if (pointer & (vm_word(vm, vm_word(vm, globals + mask)) ?: UINT64_MAX))
		return 0;
	uint64_t shift = is_shifted ? vm_word(vm, vm_word(vm, globals + vm->at.z_load_shift)) : 0;
	return pointer >> (shift & SHIFT_MASK);
}

uint64_t oops_from_handle(const struct oops *oops, uint64_t address)
{
	return without_colour(oops, vm_word(oops->vm, vm_word(oops->vm, address)));
}

static uint64_t load(const struct oops *oops, uint64_t address)
{
	if (!oops->has_narrow_oops)
		return without_colour(oops, vm_word(oops->vm, address));
	uint64_t narrow = vm_u32(oops->vm, address);
	return narrow ? oops->oop_base + (narrow << oops->oop_shift) : 0;
}

uint64_t oops_class(const struct oops *oops, uint64_t object)
{
	const struct vm *vm = oops->vm;
	uint64_t mark = vm_word(vm, object);
	if (!object || (mark & MARK_FORWARDED) == MARK_FORWARDED)
		return 0;
	if (!oops->has_narrow_classes)
		return vm_word(vm, object + vm->at.object_class_pointer);
	uint64_t narrow = oops->has_compact_headers
				  ? mark >> (vm->at.header_class_shift & SHIFT_MASK)
				  : vm_u32(vm, object + vm->at.object_class_pointer);
	return narrow ? oops->class_base + (narrow << oops->class_shift) : 0;
}

/* Whether this is the class that declares the field. If so, its offset is known from then on. */
static bool declares(struct oops *oops, uint64_t class, enum field field)
{
	if (oops->fields[field].class)
		return oops->fields[field].class == class;
	if (!vm_class_is(oops->vm, class, field_names[field].class))
		return false;
	uint32_t offset = java_field_offset(oops->vm, class, field_names[field].name);
	if (!offset && field_names[field].older_name)
		offset = java_field_offset(oops->vm, class, field_names[field].older_name);
	if (!offset || remote_is_spent(oops->vm->remote))
		return false;
	oops->fields[field].class = class;
	oops->fields[field].offset = offset;
	return true;
}

uint64_t oops_field(struct oops *oops, uint64_t object, enum field field)
{
	uint64_t class = oops_class(oops, object);
	for (int i = 0; class && i < MOST_SUPERCLASSES; i++) {
		if (declares(oops, class, field))
			return object + oops->fields[field].offset;
		class = vm_word(oops->vm, class + oops->vm->at.class_super);
	}
	return 0;
}

uint64_t oops_follow(struct oops *oops, uint64_t object, enum field field)
{
	return load(oops, oops_field(oops, object, field));
}

uint64_t oops_follow_static(struct oops *oops, uint64_t class, enum field field)
{
	uint64_t mirror = oops_from_handle(oops, class + oops->vm->at.class_mirror);
	return mirror && declares(oops, class, field)
		       ? load(oops, mirror + oops->fields[field].offset)
		       : 0;
}

/* Returns how many bytes it wrote: up to four. */
static size_t put_utf8(uint32_t code, char *out)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	size_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	out[0] = (char)(leads[more] | code >> (6 * more));
	for (size_t i = 1; i <= more; i++)
		out[i] = (char)(0x80 | (code >> (6 * (more - i)) & 0x3f));
	return more + 1;
}

static void write_as_utf8(const uint16_t *units, size_t count, char *out, size_t size)
{
	size_t used = 0;
	for (size_t i = 0; i < count && used + 4 < size; i++) {
		uint32_t code = units[i];
		if (code >> 10 == 0x36 && i + 1 < count && units[i + 1] >> 10 == 0x37)
			code = 0x10000 + ((code & 0x3ff) << 10 | (units[++i] & 0x3ff));
		used += put_utf8(code, out + used);
	}
	out[used] = '\0';
}

bool oops_string(struct oops *oops, uint64_t string, char *out, size_t size)
{
	const struct vm *vm = oops->vm;
	uint64_t array = oops_follow(oops, string, FIELD_STRING_VALUE),
		 coder = oops_field(oops, string, FIELD_STRING_CODER);
	if (!coder || !vm_class_is(vm, oops_class(oops, array), "[B"))
		return false;
	uint64_t length_at = oops->has_compact_headers ? 8 : oops->has_narrow_classes ? 12 : 16;
	uint64_t data_at = length_at + sizeof(uint32_t);
	/* Before 23, elements began at a whole word. */
	data_at += vm->version < 23 ? data_at % WORD : 0;
	size_t width = vm_byte(vm, coder) ? 2 : 1, count = vm_u32(vm, array + length_at) / width;
	count = LESSER(count, MOST_CHARACTERS);
	uint8_t bytes[2 * MOST_CHARACTERS];
	uint16_t units[MOST_CHARACTERS];
	if (!remote_read(vm->remote, array + data_at, bytes, count * width))
		return false;
	for (size_t i = 0; i < count; i++)
		units[i] = width == 1 ? bytes[i] : bytes[2 * i] | bytes[2 * i + 1] << 8;
	write_as_utf8(units, count, out, size);
	return true;
}
