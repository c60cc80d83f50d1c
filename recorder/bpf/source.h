/* Events from the recorder's own BPF programs. They are detached when it dies. */
#pragma once

#include "recorder/source.h"

struct error *bpf_source_open(const struct source_options *options, struct source **source_out)
	MUST_CHECK;
