/* Finds the functions that wait for a request: its callback, or what awaits its promise. */
#pragma once

#include "recorder/runtimes/node/functions.h"

/* The name of the class, or of the C++ template, that made the object. */
bool object_class(const struct v8_heap *heap, uint64_t object, char out[LONGEST_RUNTIME_NAME]);
/* Pushes the nearest function of a package, if that is nearer, and then the nearest own one. */
void waiters_push(struct functions *functions, uint64_t request, struct runtime_stack *stack);
