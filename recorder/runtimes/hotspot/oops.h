/*
 * Objects on the Java heap. The collector moves them at any time, so an address is good for one
 * call only, and each read checks the object's class. 0 is null, and also stands for failure.
 */
#pragma once

#include "recorder/runtimes/hotspot/vm.h"

enum field {
	FIELD_STRING_VALUE,
	FIELD_STRING_CODER,
	FIELD_THREAD_NAME,
	FIELD_THREAD_BLOCKER,
	FIELD_THREAD_IN_VM,
	FIELD_LOCK_OWNER,
	FIELD_CLASS_DOMAIN,
	FIELD_DOMAIN_SOURCE,
	FIELD_SOURCE_LOCATION,
	FIELD_MAIN_CLASS,
	FIELD_COUNT,
};

struct oops {
	const struct vm *vm;
	bool has_narrow_oops, has_narrow_classes, has_compact_headers, has_colours;
	uint64_t oop_base, class_base;
	uint32_t oop_shift, class_shift;
	/* Of the JDK's classes, which are never unloaded. 0 until the field is first seen. */
	struct {
		uint64_t class;
		uint32_t offset;
	} fields[FIELD_COUNT];
};

void oops_init(struct oops *oops, const struct vm *vm);

/* What the OopHandle or WeakHandle at that address refers to. */
uint64_t oops_from_handle(const struct oops *oops, uint64_t address);
/* Its Klass. */
uint64_t oops_class(const struct oops *oops, uint64_t object);
/* The address of the field, if the object has it. */
uint64_t oops_field(struct oops *oops, uint64_t object, enum field field);
/* The object in that field. */
uint64_t oops_follow(struct oops *oops, uint64_t object, enum field field);
/* The same for a static field of a Klass. */
uint64_t oops_follow_static(struct oops *oops, uint64_t class, enum field field);
/* A String as UTF-8, cut to fit. */
bool oops_string(struct oops *oops, uint64_t string, char *out, size_t size);
