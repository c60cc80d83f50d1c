/*
 * How one process steers a recorder in another, over a socket of packets. Unlike signals, orders
 * keep their sequence. The recorder finishes when the orders end, as they do if the supervisor
 * dies.
 */
#pragma once

#include "recorder/capture.h"

#define NO_SUPERVISOR (-1)

enum order {
	ORDER_NONE,
	ORDER_RESUME,
	ORDER_PAUSE,
	ORDER_FINISH,
};

struct progress {
	bool is_paused, has_started;
	bool has_sockets; /* Their events are recorded. */
	bool target_has_exited;
	struct capture_totals totals;
};

/* For the recorder. Neither waits. */
enum order supervisor_next_order(int fd);
void supervisor_report(int fd, const struct progress *progress);

/* For the supervisor. Neither waits; the second is false if there is no news. */
void supervisor_order(int fd, enum order order);
bool supervisor_next_report(int fd, struct progress *progress_out);
