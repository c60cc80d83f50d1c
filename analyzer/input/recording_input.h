/* Merges the CPUs of a whywait recording, and its pauses, into one stream. */
#pragma once

#include "analyzer/input/input.h"

struct error *recording_input_open(const char *path, bool salvage, struct input **input_out)
	MUST_CHECK;
