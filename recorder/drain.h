/* A thread that moves one CPU's pages from the kernel to that CPU's file, undecoded. */
#pragma once

#include "recorder/budget.h"
#include "recorder/folder.h"
#include "recorder/instance.h"

struct drain;

/* The thread saves what is left and ends once stop_fd is readable. */
struct error *drain_start(struct instance *instance, uint32_t cpu, const struct folder *folder,
			  struct budget *budget, int stop_fd, struct drain **drain_out) MUST_CHECK;
/* Waits for the thread, frees the drain, and gives the size of its file even on failure. */
struct error *drain_finish(struct drain *drain, uint64_t *file_size_out) MUST_CHECK;
