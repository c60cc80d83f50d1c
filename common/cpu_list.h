/* The kernel's way to write a set of CPUs: "0-3,8". */
#pragma once

#include "common/memory.h"

/* Appends their numbers, up to the first thing that is no range, or that does not rise. */
void cpu_list_parse(const char *text, index_vector *cpus);
