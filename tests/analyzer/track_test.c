#include "analyzer/timeline/track.h"

#include "tests/suite.h"

enum {
	SEGMENTS = 500
};

static void fill(struct track *track, struct segment *segments)
{
	uint64_t seed = 7;
	int64_t now_ns = 100;
	for (int i = 0; i < SEGMENTS; i++) {
		int64_t length_ns = i % 7 ? INT64_C(1) << random_below(&seed, 40) : 0;
		segments[i] = (struct segment){ now_ns, now_ns + length_ns, i % STATE_COUNT,
						random_below(&seed, 32),
						1 + random_below(&seed, 1 << 30) };
		track_append(track, &segments[i]);
		now_ns += length_ns;
	}
}

static bool same(const struct segment *a, const struct segment *b)
{
	return a->start_ns == b->start_ns && a->end_ns == b->end_ns && a->state == b->state &&
	       a->flags == b->flags && a->other == b->other;
}

static void expect_both_ways(const struct track *track, const struct segment *segments)
{
	struct cursor cursor = { 0 };
	for (int i = 0; i < SEGMENTS; i++)
		CU_ASSERT(track_next(track, &cursor) && same(&cursor.segment, &segments[i]));
	CU_ASSERT_FALSE(track_next(track, &cursor));
	for (int i = SEGMENTS - 2; i >= 0; i--)
		CU_ASSERT(track_previous(track, &cursor) && same(&cursor.segment, &segments[i]));
	CU_ASSERT_FALSE(track_previous(track, &cursor));
}

static void segments_read_the_same_in_both_directions(void)
{
	SCOPED(track_release) struct track track = { 0 };
	struct segment segments[SEGMENTS];
	fill(&track, segments);
	expect_both_ways(&track, segments);
}

static void seeking_finds_the_segment_that_leads_up_to_a_time(void)
{
	SCOPED(track_release) struct track track = { 0 };
	struct segment segments[SEGMENTS];
	fill(&track, segments);
	struct cursor cursor = { 0 };
	uint64_t seed = 3;
	for (int i = 0; i < 2000; i++) {
		const struct segment *wanted = &segments[random_below(&seed, SEGMENTS)];
		int64_t time_ns = i % 2 ? wanted->end_ns : wanted->start_ns + 1;
		if (segment_ns(wanted))
			CU_ASSERT(track_seek(&track, &cursor, time_ns) &&
				  same(&cursor.segment, wanted));
	}
	CU_ASSERT_FALSE(track_seek(&track, &cursor, track.start_ns));
	CU_ASSERT_FALSE(track_seek(&track, &cursor, track.end_ns + 1));
}

static void disowning_a_wait_changes_nothing_else(void)
{
	SCOPED(track_release) struct track track = { 0 };
	struct segment segments[SEGMENTS];
	fill(&track, segments);
	struct segment *last_wait = &segments[SEGMENTS - STATE_COUNT + STATE_BLOCKED];
	struct cursor cursor = { 0 };
	CU_ASSERT_FATAL(track_previous_wait(&track, &cursor) && same(&cursor.segment, last_wait));
	track_disown_wait(&track, cursor);
	last_wait->other = 0;
	last_wait->flags |= SEGMENT_OPEN_END;
	expect_both_ways(&track, segments);
}

int main(void)
{
	return RUN_SUITE(TEST(segments_read_the_same_in_both_directions),
			 TEST(seeking_finds_the_segment_that_leads_up_to_a_time),
			 TEST(disowning_a_wait_changes_nothing_else));
}
