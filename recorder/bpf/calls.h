/* What system calls work on. */
#pragma once

#include "recorder/bpf/shared.h"

/* Fills in object_of_call, by each call's first argument. */
void calls_describe(struct settings *settings);
