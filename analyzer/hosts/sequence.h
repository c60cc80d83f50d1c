/* TCP's sequence numbers have 32 bits. Here they count on past that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SEQUENCE_LAP (INT64_C(1) << 32)

/* Both ends belong to it. */
struct sequence_range {
	int64_t low, high;
};

/* A stream lags behind its latest number by a buffer at most, but may have run far ahead unseen. */
static inline int64_t sequence_unwrap(int64_t latest, uint32_t number)
{
	int64_t ahead = (uint32_t)(number - (uint32_t)latest);
	return latest + (ahead < SEQUENCE_LAP / 4 * 3 ? ahead : ahead - SEQUENCE_LAP);
}

/* The first and last number of laps that, added to moved, make it touch fixed. There may be none.
 */
static inline struct sequence_range sequence_laps(struct sequence_range fixed,
						  struct sequence_range moved)
{
	return (struct sequence_range){ -((moved.high - fixed.low) >> 32),
					(fixed.high - moved.low) >> 32 };
}

static inline bool sequence_ranges_touch(struct sequence_range a, struct sequence_range b)
{
	struct sequence_range laps = sequence_laps(a, b);
	return laps.low <= laps.high;
}
