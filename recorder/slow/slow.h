/* Something that took longer than --save-slower-than. */
#pragma once

#include "common/memory.h"

enum slow_kind {
	SLOW_SOCKET_REQUEST,
	SLOW_MARKED_REQUEST,
	SLOW_STALL,
};

struct slow {
	enum slow_kind kind;
	int32_t tid;     /* Whose it is. For a marked request, the process. */
	uint64_t number; /* A socket's port, or 0 for a Unix one; a marked request's id. */
	int64_t length_ns, to_ns;
	bool is_open; /* It had not ended by to_ns. */
};

typedef VECTOR(struct slow) slow_vector;
