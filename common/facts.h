/* The names of the sources of events, and of what they can tell. */
#pragma once

#include "common/error.h"
#include "common/format.h"

const char *backend_name(enum backend backend);
/* For an option that takes auto, bpf or tracefs. The field is an enum backend. */
struct error *option_backend(const char *text, void *field) MUST_CHECK;
#define BACKEND_AUTO BACKEND_COUNT
/* What that option starts as: $WHYWAIT_BACKEND, or auto. */
struct error *backend_by_default(enum backend *backend_out) MUST_CHECK;

/* Stable, for scripts: "kernel_locks". */
const char *fact_name(enum fact fact);
/* For people: "contention for kernel locks". */
const char *fact_words(enum fact fact);
