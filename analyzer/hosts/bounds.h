/* What messages prove about two clocks: none arrives before it was sent. */
#pragma once

#include "common/memory.h"

/* NTP slews a clock by up to 500 ppm, and two may be slewed apart. */
#define MOST_DRIFT 1e-3

/* The first host's clock read from_ns no later than the second's read to_ns. */
struct bound {
	int64_t from_ns, to_ns;
};

/* Of one direction. Only those on the lower convex hull can be tight, so others are dropped. */
struct bounds {
	VECTOR(struct bound) points;
	size_t settled; /* How many there were after the last bounds_settle. */
};

void bounds_add(struct bounds *bounds, int64_t from_ns, int64_t to_ns);
/* Leaves only the hull, in order of from_ns. */
void bounds_settle(struct bounds *bounds);
void bounds_release(struct bounds *bounds);

/* The least delay of a message, if the clocks start together and have these drifts; or INFINITY. */
double bounds_least_delay(const struct bounds *bounds, double from_drift, double to_drift);
/* The bound that has it, or NULL. */
const struct bound *bounds_tightest(const struct bounds *bounds, double from_drift,
				    double to_drift);

/* The drifts of the second host against the first that fit both directions. */
struct drifts {
	double low, high;
	double room_ns; /* The least delays of both directions together, at best. Below 0, none
			   fits. */
};

struct drifts bounds_drifts(const struct bounds *forth, const struct bounds *back);
/* The latest that the second clock can have read when the first read from_ns. */
double bounds_latest(const struct bounds *bounds, double low_drift, double high_drift,
		     double from_ns);
