/* What the running kernel's description of itself, its BTF, says. */
#pragma once

#include <bpf/btf.h>

#include "common/error.h"
#include "recorder/bpf/shared.h"

struct error *kernel_open(struct btf **kernel_out) MUST_CHECK;
/* Fills in the settings that depend on the kernel's version. */
struct error *kernel_describe(const struct btf *kernel, struct settings *settings) MUST_CHECK;
/*
 * Says why a program in this section, such as "tp_btf/sched_switch", has no chance. Only hooks on
 * functions are tried out, since a kernel can have the function and refuse them.
 */
struct error *kernel_check_hook(const struct btf *kernel, const char *section) MUST_CHECK;
