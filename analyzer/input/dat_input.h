/* Merges the CPUs and the instances of a trace.dat file into one stream. */
#pragma once

#include "analyzer/formats/stream.h"
#include "analyzer/input/input.h"

struct error *dat_input_open(struct stream *stream, bool salvage, struct input **input_out)
	MUST_CHECK;
