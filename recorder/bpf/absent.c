#include "recorder/bpf/source.h"

struct error *bpf_source_open(const struct source_options *options, struct source **source_out)
{
	(void)options;
	(void)source_out;
	return error_new(ERROR_SYSTEM, "whywait has BPF programs for x86-64 and arm64 only");
}
