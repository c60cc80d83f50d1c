/*
 * Vets unwinding tables before libdw gets them. It makes room for every register up to the highest
 * that a rule names, and again for each saved state, so a few bytes can cost it gigabytes.
 */
#pragma once

#include "analyzer/symbols/binary.h"

bool eh_frame_is_safe(const struct binary *binary);
/* Open the binary's debug information first: that unpacks the section. */
bool debug_frame_is_safe(const struct binary *binary);
