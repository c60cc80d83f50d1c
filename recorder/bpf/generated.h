/* What the build puts into the recorder, so that a host needs no compiler and no headers. */
#pragma once

#include <stddef.h>

/* The programs, as an ELF file. */
extern const unsigned char bpf_object_bytes[];
extern const size_t bpf_object_size;

/* This architecture's system calls by number, with NULL for a gap. */
extern const char *const call_names[];
extern const size_t call_count;
