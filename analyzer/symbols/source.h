/* Files, lines and inlined functions, from DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "analyzer/symbols/stacks.h"

/* Appends the functions inlined at the address, innermost first, and then outer with its line. */
void source_add_frames(Dwarf *dwarf, uint64_t address, struct frame outer, struct names *names,
		       frame_vector *frames);
