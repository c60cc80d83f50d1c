/* Events from the kernel's own tracer, for old kernels and hosts that allow no BPF. */
#pragma once

#include "recorder/source.h"

struct error *tracefs_source_open(const struct source_options *options, struct source **source_out)
	MUST_CHECK;
