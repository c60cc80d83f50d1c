/* The fields of Java classes. */
#pragma once

#include "recorder/runtimes/hotspot/vm.h"

/* Of a field that the Klass itself declares, or that the VM has added to it; or 0. */
uint32_t java_field_offset(const struct vm *vm, uint64_t class, const char *name);
