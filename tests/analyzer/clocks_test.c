#include "analyzer/hosts/align.h"
#include "analyzer/hosts/sequence.h"
#include "common/units.h"
#include "tests/suite.h"

enum {
	MOST_TEST_HOSTS = 60,
	MOST_PAIRS = 3 * MOST_TEST_HOSTS,
};

static void numbers_count_on_past_a_lap(void)
{
	CU_ASSERT_EQUAL(sequence_unwrap(SEQUENCE_LAP - 10, 5), SEQUENCE_LAP + 5);
	CU_ASSERT_EQUAL(sequence_unwrap(3 * SEQUENCE_LAP + 5, UINT32_MAX), 3 * SEQUENCE_LAP - 1);
	CU_ASSERT_EQUAL(sequence_unwrap(5, UINT32_MAX), -1);
	CU_ASSERT_EQUAL(sequence_unwrap(0, 0xb0000000), 0xb0000000);
}

static void ranges_touch_on_any_lap(void)
{
	struct sequence_range early = { -10, 10 }, late = { SEQUENCE_LAP + 10, SEQUENCE_LAP + 20 };
	CU_ASSERT(sequence_ranges_touch(early, late) && sequence_ranges_touch(late, early));
	CU_ASSERT_EQUAL(sequence_laps(early, late).low, -1);
	CU_ASSERT_EQUAL(sequence_laps(early, late).high, -1);
	late.low++;
	CU_ASSERT(!sequence_ranges_touch(early, late) && !sequence_ranges_touch(late, early));
	struct sequence_range laps =
		sequence_laps((struct sequence_range){ 0, 3 * SEQUENCE_LAP }, late);
	CU_ASSERT(laps.low == -1 && laps.high == 1);
}

static void the_hull_keeps_every_bound_that_can_be_tight(void)
{
	SCOPED(bounds_release) struct bounds hull = { 0 };
	SCOPED(bounds_release) struct bounds all = { 0 };
	uint64_t seed = 1;
	for (int i = 0; i < 5000; i++) {
		int64_t from_ns = random_below(&seed, SECOND);
		int64_t to_ns = from_ns + random_below(&seed, MILLISECOND);
		bounds_add(&hull, from_ns, to_ns);
		VECTOR_PUSH(&all.points, (struct bound){ from_ns, to_ns });
	}
	bounds_settle(&hull);
	CU_ASSERT(hull.points.count < 50);
	for (int ppm = -1000; ppm <= 1000; ppm++)
		CU_ASSERT_DOUBLE_EQUAL(bounds_least_delay(&hull, 0, ppm / 1e6),
				       bounds_least_delay(&all, 0, ppm / 1e6), 0.001);
}

/* The true clocks, the messages between them, and what is made of those. */
struct world {
	struct clock truth[MOST_TEST_HOSTS], found[MOST_TEST_HOSTS];
	struct bounds bounds[MOST_PAIRS][2];
	struct clock_pair pairs[MOST_PAIRS];
	struct alignment alignment;
};

static void world_release(struct world *world)
{
	for (size_t i = 0; i < world->alignment.pair_count; i++) {
		bounds_release(&world->bounds[i][0]);
		bounds_release(&world->bounds[i][1]);
	}
}

static void pass(struct world *world, uint32_t from, uint32_t to, int64_t sent_ns, int64_t delay_ns)
{
	size_t i = 0, *count = &world->alignment.pair_count;
	uint32_t low = LESSER(from, to), high = GREATER(from, to);
	while (i < *count && (world->pairs[i].hosts[0] != low || world->pairs[i].hosts[1] != high))
		i++;
	*count = GREATER(*count, i + 1);
	world->pairs[i] =
		(struct clock_pair){ { low, high },
				     .bounds = { &world->bounds[i][0], &world->bounds[i][1] } };
	bounds_add(&world->bounds[i][from > to], clock_to_own(&world->truth[from], sent_ns),
		   clock_to_own(&world->truth[to], sent_ns + delay_ns));
}

/* The first host's clock must be the true one. */
static void align_and_check(struct world *world, size_t hosts, int64_t duration_ns)
{
	struct alignment *alignment = &world->alignment;
	*alignment =
		(struct alignment){ world->found, hosts, world->pairs, alignment->pair_count, 0 };
	align_clocks(alignment);
	align_errors(alignment, duration_ns);
	CU_ASSERT_EQUAL(alignment->misfit_ns, 0);
	CU_ASSERT(!world->found[0].offset_ns && !world->found[0].error_ns);
	for (size_t host = 0; host < hosts; host++)
		for (int64_t ns = 0; ns <= duration_ns; ns += duration_ns / 2) {
			int64_t own_ns = clock_to_own(&world->truth[host], ns);
			CU_ASSERT(llabs(clock_to_shared(&world->found[host], own_ns) - ns) <=
				  world->found[host].error_ns);
		}
	for (size_t i = 0; i < 2 * alignment->pair_count; i++) {
		const uint32_t *ends = world->pairs[i / 2].hosts;
		VECTOR_EACH(point, &world->bounds[i / 2][i % 2].points)
			CU_ASSERT(clock_to_shared(&world->found[ends[i % 2]], point->from_ns) <=
				  clock_to_shared(&world->found[ends[!(i % 2)]], point->to_ns) + 5);
	}
}

static void the_offset_is_the_middle_of_the_round_trip(void)
{
	SCOPED(world_release) struct world world = { .truth[1].offset_ns = -5 * SECOND };
	for (int64_t ns = 0; ns <= SECOND; ns += SECOND / 10) {
		pass(&world, 0, 1, ns, 100);
		pass(&world, 1, 0, ns, 300);
	}
	align_and_check(&world, 2, SECOND);
	CU_ASSERT_EQUAL(world.found[1].offset_ns, -5 * SECOND + 100);
	CU_ASSERT(world.found[1].drift == 0);
	CU_ASSERT_DOUBLE_EQUAL(world.found[1].error_ns, 200, 4);
}

static void drift_is_found_when_none_does_not_fit(void)
{
	SCOPED(world_release) struct world world = { .truth[1] = { .drift = 300e-6 } };
	for (int64_t ns = 0; ns <= 10 * SECOND; ns += SECOND / 10) {
		pass(&world, 0, 1, ns, 50 * MICROSECOND);
		pass(&world, 1, 0, ns, 50 * MICROSECOND);
	}
	align_and_check(&world, 2, 10 * SECOND);
	CU_ASSERT_DOUBLE_EQUAL(world.found[1].drift, 300e-6, 1e-6);
}

static void one_exchange_leaves_the_drift_open(void)
{
	SCOPED(world_release) struct world world = { 0 };
	pass(&world, 0, 1, 0, 100);
	pass(&world, 1, 0, 100, 100);
	align_and_check(&world, 2, SECOND);
	CU_ASSERT_DOUBLE_EQUAL(world.found[1].error_ns, MOST_DRIFT * SECOND, 2000);
}

static void a_cycle_of_one_way_streams_bounds_all_clocks(void)
{
	SCOPED(world_release)
	struct world world = {
		.truth = { { 0 }, { SECOND, .drift = 400e-6 }, { -SECOND, .drift = -400e-6 } }
	};
	for (int64_t ns = 0; ns <= 10 * SECOND; ns += SECOND)
		for (uint32_t host = 0; host < 3; host++)
			pass(&world, host, (host + 1) % 3, ns, 50 * MICROSECOND);
	align_and_check(&world, 3, 10 * SECOND);
}

static void random_meshes_fit_all_their_messages(void)
{
	for (uint64_t round = 1; round <= 60; round++) {
		SCOPED(world_release) struct world world = { 0 };
		uint64_t seed = round;
		uint32_t hosts = 2 + random_below(&seed, round % 6 ? 8 : MOST_TEST_HOSTS - 1);
		for (uint32_t host = 1; host < hosts; host++)
			world.truth[host] =
				(struct clock){ -(int64_t)random_below(&seed, SECOND),
						.drift = random_below(&seed, 1000) / 1e6 - 500e-6 };
		for (uint32_t i = 1; i < hosts * (1 + round % 3); i++) {
			uint32_t a = i < hosts ? i : random_below(&seed, hosts);
			uint32_t b = i < hosts ? i - 1 : random_below(&seed, hosts);
			int64_t there_ns = 1000 << random_below(&seed, 11);
			int64_t back_ns = 1000 << random_below(&seed, 11);
			int64_t ns = random_below(&seed, 5000) * MILLISECOND;
			int64_t step_ns = 100000 << random_below(&seed, 12);
			for (int left = 20; a != b && left--; ns += step_ns) {
				pass(&world, a, b, ns, there_ns + random_below(&seed, 5000));
				pass(&world, b, a, ns, back_ns + random_below(&seed, 5000));
			}
		}
		align_and_check(&world, hosts, 10 * SECOND);
	}
}

int main(void)
{
	return RUN_SUITE(TEST(numbers_count_on_past_a_lap), TEST(ranges_touch_on_any_lap),
			 TEST(the_hull_keeps_every_bound_that_can_be_tight),
			 TEST(the_offset_is_the_middle_of_the_round_trip),
			 TEST(drift_is_found_when_none_does_not_fit),
			 TEST(one_exchange_leaves_the_drift_open),
			 TEST(a_cycle_of_one_way_streams_bounds_all_clocks),
			 TEST(random_meshes_fit_all_their_messages));
}
