#include "analyzer/hosts/bounds.h"

#include <math.h>

enum {
	UNSETTLED_POINTS = 256,
	/* These narrow MOST_DRIFT down to far less than a nanosecond a day. */
	SEARCH_STEPS = 72,
};

/* Whether b lies on or above the line from a to c, and between them. */
static bool is_needless(struct bound a, struct bound b, struct bound c)
{
	return a.from_ns <= b.from_ns && b.from_ns <= c.from_ns && a.from_ns < c.from_ns &&
	       (__int128)(b.to_ns - a.to_ns) * (c.from_ns - a.from_ns) >=
		       (__int128)(c.to_ns - a.to_ns) * (b.from_ns - a.from_ns);
}

/* Returns the new count. */
static size_t append(struct bound *points, size_t count, struct bound point)
{
	while (count > 1 && is_needless(points[count - 2], points[count - 1], point))
		count--;
	points[count] = point;
	return count + 1;
}

static int by_time(const void *left, const void *right)
{
	const struct bound *a = left, *b = right;
	return COMPARE(a->from_ns, b->from_ns) ?: COMPARE(a->to_ns, b->to_ns);
}

void bounds_settle(struct bounds *bounds)
{
	VECTOR_SORT(&bounds->points, by_time);
	struct bound *points = bounds->points.items;
	size_t count = 0;
	VECTOR_EACH(point, &bounds->points)
		if (!count || points[count - 1].from_ns != point->from_ns)
			count = append(points, count, *point);
	bounds->settled = bounds->points.count = count;
}

void bounds_add(struct bounds *bounds, int64_t from_ns, int64_t to_ns)
{
	VECTOR_RESERVE(&bounds->points, 1);
	bounds->points.count = append(bounds->points.items, bounds->points.count,
				      (struct bound){ from_ns, to_ns });
	if (bounds->points.count > 2 * bounds->settled + UNSETTLED_POINTS)
		bounds_settle(bounds);
}

void bounds_release(struct bounds *bounds)
{
	free(bounds->points.items);
}

static double delay_of(const struct bound *point, double from_drift, double to_drift)
{
	return (double)(point->to_ns - point->from_ns) + to_drift * (double)point->to_ns -
	       from_drift * (double)point->from_ns;
}

const struct bound *bounds_tightest(const struct bounds *bounds, double from_drift, double to_drift)
{
	const struct bound *tightest = NULL;
	VECTOR_EACH(point, &bounds->points)
		if (!tightest || delay_of(point, from_drift, to_drift) <
					 delay_of(tightest, from_drift, to_drift))
			tightest = point;
	return tightest;
}

double bounds_least_delay(const struct bounds *bounds, double from_drift, double to_drift)
{
	const struct bound *tightest = bounds_tightest(bounds, from_drift, to_drift);
	return tightest ? delay_of(tightest, from_drift, to_drift) : INFINITY;
}

/* A concave function of the drift. */
struct curve {
	double (*at)(const struct curve *curve, double drift);
	const struct bounds *forth, *back;
	double from_ns;
};

static double peak_of(const struct curve *curve, double low, double high)
{
	for (int step = 0; step < SEARCH_STEPS; step++) {
		double third = (high - low) / 3;
		if (curve->at(curve, low + third) < curve->at(curve, high - third))
			low += third;
		else
			high -= third;
	}
	return (low + high) / 2;
}

/* How far from inside towards outside the curve stays at 0 or above. */
static double edge_of(const struct curve *curve, double inside, double outside)
{
	if (curve->at(curve, outside) >= 0)
		return outside;
	for (int step = 0; step < SEARCH_STEPS; step++) {
		double middle = (inside + outside) / 2;
		*(curve->at(curve, middle) >= 0 ? &inside : &outside) = middle;
	}
	return outside;
}

static double room_at(const struct curve *curve, double drift)
{
	return bounds_least_delay(curve->forth, 0, drift) +
	       bounds_least_delay(curve->back, drift, 0);
}

struct drifts bounds_drifts(const struct bounds *forth, const struct bounds *back)
{
	struct drifts drifts = { -MOST_DRIFT, MOST_DRIFT, INFINITY };
	if (!forth->points.count || !back->points.count)
		return drifts;
	struct curve room = { room_at, forth, back, 0 };
	double best = peak_of(&room, -MOST_DRIFT, MOST_DRIFT);
	drifts.room_ns = room_at(&room, best);
	if (drifts.room_ns >= 0) {
		drifts.low = edge_of(&room, best, -MOST_DRIFT);
		drifts.high = edge_of(&room, best, MOST_DRIFT);
	}
	return drifts;
}

static double latest_at(const struct curve *curve, double drift)
{
	return (curve->from_ns + bounds_least_delay(curve->forth, 0, drift)) / (1 + drift);
}

double bounds_latest(const struct bounds *bounds, double low_drift, double high_drift,
		     double from_ns)
{
	struct curve latest = { latest_at, bounds, NULL, from_ns };
	return latest_at(&latest, peak_of(&latest, low_drift, high_drift));
}
