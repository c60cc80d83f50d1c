/* Chooses the stretches of time in which a picture has room for every single wait. */
#pragma once

#include "analyzer/report/pictures/chart.h"
#include "analyzer/report/pictures/landmarks.h"

/* Room is counted in segments. A thread takes some by itself, for its name. */
enum {
	ROOM_FOR_SEGMENTS = 160000,
	ROOM_OF_THREAD = 6,
	ROOM_OF_BUSY_SPELL = 2,
};

/* In time order. They are around the landmarks; or the whole window, if that fits. */
interval_vector stretches_choose(const struct result *result, const struct chart *chart,
				 const landmark_vector *landmarks);

/* The first that ends after the instant, or NULL. */
static inline const struct interval *stretches_after(const interval_vector *stretches,
						     int64_t time_ns)
{
	size_t at = FIRST_WHERE(i, 0, stretches->count, stretches->items[i].end_ns > time_ns);
	return at < stretches->count ? &stretches->items[at] : NULL;
}

static inline bool stretches_meet(const interval_vector *stretches, struct interval period)
{
	const struct interval *stretch = stretches_after(stretches, period.start_ns);
	return stretch && stretch->start_ns < period.end_ns;
}

/* Like track_next, but passes over the segments that meet no stretch. */
static inline bool stretches_next_segment(const interval_vector *stretches,
					  const struct track *track, struct cursor *cursor)
{
	int64_t reached_ns = cursor->next_offset ? cursor->segment.end_ns : track->start_ns;
	const struct interval *stretch = stretches_after(stretches, reached_ns);
	if (!stretch)
		return false;
	return stretch->start_ns <= reached_ns ? track_next(track, cursor)
					       : track_seek(track, cursor, stretch->start_ns + 1);
}
