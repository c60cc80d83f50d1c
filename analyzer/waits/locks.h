/* Who holds a lock, for the waits whose end the trace does not show. */
#pragma once

#include "analyzer/waits/sample_index.h"

/* Forked processes have their own locks at the same addresses. It has no padding. */
struct lock_key {
	uint64_t futex;
	uint32_t host, process;
	const char *file, *cause;
};

struct lock_key locks_key(const struct sample_index *index, const struct wait_sample *waiter);
struct locks *locks_find(const struct sample_index *index);
void locks_free(struct locks *locks);
/* An actor; unknown if the lock is stuck. *is_presumed_out says that it was never seen to let go.
 */
uint32_t locks_holder(struct locks *locks, const struct wait_sample *waiter, bool *is_presumed_out);
