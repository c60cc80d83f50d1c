/* What the running kernel's description of itself, its BTF, says. */
#pragma once

#include <bpf/btf.h>

#include "common/error.h"
#include "common/keys.h"
#include "recorder/bpf/shared.h"

/* Zeroed, it can be released. */
struct kernel {
	struct btf *types;
	/* Looking a name up among all types takes a millisecond. */
	struct keys tracepoints;
	index_vector typedefs; /* Numbered like those. */
};

struct error *kernel_open(struct kernel *kernel) MUST_CHECK;
void kernel_release(struct kernel *kernel);
/* Fills in the settings that depend on the kernel's version. */
struct error *kernel_describe(const struct kernel *kernel, struct settings *settings) MUST_CHECK;
/*
 * Says why a program in this section, such as "tp_btf/sched_switch", has no chance. Only hooks on
 * functions are tried out, since a kernel can have the function and refuse them.
 */
struct error *kernel_check_hook(const struct kernel *kernel, const char *section) MUST_CHECK;
