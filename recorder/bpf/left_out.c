#include "recorder/bpf/source.h"

struct error *bpf_source_open(const struct source_options *options, struct source **source_out)
{
	(void)options;
	(void)source_out;
	return error_hint(
		error_new(ERROR_SYSTEM, "this whywait-record was built without BPF"),
		"use the static whywait-record, or build with clang and libbpf and without "
		"--no-bpf (-Dbpf=false)");
}
