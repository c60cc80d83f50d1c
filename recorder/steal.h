/* CPU time that a hypervisor takes from the machine. No event shows it, but /proc/stat does. */
#pragma once

#include "recorder/meta.h"

/* The totals of all CPUs at one moment. Zeroed, it is not running. */
struct steal_meter {
	int64_t time_ns, stolen_ns, busy_ns;
};

void steal_start(struct steal_meter *meter, int64_t now_ns);
/* Saves what was stolen since the last reading, if that is long enough ago. */
struct error *steal_tend(struct steal_meter *meter, struct meta *meta) MUST_CHECK;
/* Saves the rest. */
struct error *steal_stop(struct steal_meter *meter, struct meta *meta, int64_t now_ns) MUST_CHECK;
