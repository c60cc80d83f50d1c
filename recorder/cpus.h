/* Which CPUs the machine has, and noticing when that changes. */
#pragma once

#include "common/error.h"

/* kind is "online" or "present". Appends their numbers, in rising order. */
struct error *cpus_list(const char *kind, index_vector *cpus) MUST_CHECK;
/* Whether all of some are among all. */
bool cpus_include(const index_vector *all, const index_vector *some);
