/* What a stretch of the critical path can be spent on. */
#pragma once

enum resource {
	RESOURCE_CPU,
	RESOURCE_RUNQUEUE,
	RESOURCE_THROTTLED,
	RESOURCE_WAKEUP,
	RESOURCE_DISK,
	RESOURCE_NETWORK,
	RESOURCE_TIMER,
	RESOURCE_UNKNOWN,
};
