/* MiniDebugInfo: the symbols that Fedora and Red Hat leave in a stripped binary, packed by xz. */
#pragma once

#include "analyzer/symbols/binary.h"

/* The ELF file in .gnu_debugdata. NULL if there is none, or it is damaged or too large. */
struct binary *mini_debug_open(const struct binary *binary);
