/* One virtual machine, and the simplest reads from it. */
#pragma once

#include "common/units.h"
#include "recorder/runtimes/hotspot/layout.h"

/*
 * Classes are unloaded, compiled code is freed, and their addresses are used again. That takes a
 * collection and more, so what was just seen is trusted for this long before it is checked.
 */
#define TRUSTED_NS (100 * MILLISECOND)

#define WORD UINT64_C(8)

struct vm {
	struct subject *subject;
	struct remote *remote;
	struct vm_layout at;
	uint32_t version;
	int64_t now_ns; /* When the current call began. */
};

static inline uint64_t vm_word(const struct vm *vm, uint64_t address)
{
	return remote_word(vm->remote, address);
}

static inline uint32_t vm_u32(const struct vm *vm, uint64_t address)
{
	return remote_number(vm->remote, address, sizeof(uint32_t));
}

static inline uint16_t vm_u16(const struct vm *vm, uint64_t address)
{
	return remote_number(vm->remote, address, sizeof(uint16_t));
}

static inline uint8_t vm_byte(const struct vm *vm, uint64_t address)
{
	return remote_number(vm->remote, address, sizeof(uint8_t));
}

/* A Symbol's text, cut to fit. False, and empty, unless it looks like a name. */
bool vm_symbol(const struct vm *vm, uint64_t symbol, char *out, size_t size);
/* The Symbol at that index of a constant pool, or 0. */
uint64_t vm_pool_symbol(const struct vm *vm, uint64_t pool, uint32_t index);
/* Whether the Klass has this name, written with slashes. */
bool vm_class_is(const struct vm *vm, uint64_t class, const char *name);
/* Reads one of HotSpot's compressed numbers, and moves past it. */
uint32_t vm_next_number(const struct vm *vm, uint64_t *address);
/* A frame of the VM's own. */
uint32_t vm_frame(const struct vm *vm, const char *name);
