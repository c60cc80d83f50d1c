#include "analyzer/findings/counters.h"

#include "analyzer/waits/sample_index.h"
#include "common/units.h"
#include "tests/suite.h"

#define READING(count, enabled, running) \
	(&(struct recorded_reading){     \
		.raw = (count), .enabled_ns = (enabled), .running_ns = (running) })

static void each_interval_is_scaled_by_itself(void)
{
	struct counter_total total = { 0 };
	counter_add_interval(&total, READING(100233, 2000504170, 19989462),
			     READING(112486, 3000622062, 143969520), 1);
	CU_ASSERT(total.is_known);
	CU_ASSERT_EQUAL(total.value, 98842);
	CU_ASSERT_EQUAL(total.enabled_ns, 1000117892);
	CU_ASSERT_EQUAL(total.running_ns, 123980058);
}

static void no_running_time_means_unknown(void)
{
	struct counter_total total = { 0 };
	counter_add_interval(&total, READING(7, 100, 50), READING(7, 300, 50), 1);
	CU_ASSERT(!total.is_known);
	CU_ASSERT_EQUAL(total.enabled_ns, 200);
}

static void large_readings_do_not_wrap(void)
{
	struct counter_total total = { 0 };
	counter_add_interval(&total, READING(0, 0, 0),
			     READING(3000 * SECOND, 1000 * SECOND, 250 * SECOND), 1);
	CU_ASSERT_EQUAL(total.value, 12000 * SECOND);
	counter_add_interval(&total, READING(9, 9, 9), READING(1, 10, 10), 1);
	CU_ASSERT_EQUAL(total.value, 12000 * SECOND);
	counter_add_interval(&total, READING(0, 0, 0), READING(UINT64_MAX, UINT64_MAX, 1), 1);
	CU_ASSERT_EQUAL(total.value, INT64_MAX);
}

static void a_sum_keeps_to_the_group_and_the_window(void)
{
	struct recorded_reading readings[] = {
		{ 1000, 7, COUNTER_CYCLES, 5, 0, 0 },
		{ 1000, 8, COUNTER_CYCLES, 0, 0, 0 },
		{ 1100, 7, COUNTER_CYCLES, 105, 100, 100 },
		{ 1200, 7, COUNTER_CYCLES, 305, 200, 150 },
		{ 1200, 8, COUNTER_CYCLES, 999, 200, 200 },
		{ 1300, 7, COUNTER_CYCLES, 999, 300, 250 },
	};
	struct samples_file file = { .readings = { .items = readings,
						   .count = ARRAY_SIZE(readings) } };
	struct samples samples = { .file = &file };
	struct sample_index index = { .samples = &samples };
	struct input_facts facts = { .origin_ns = 1000, .duration_ns = 300 };
	struct thread thread = { .tid = 7, .track = { .start_ns = 50, .end_ns = 200 } };
	struct host host = { .facts = &facts };
	struct tier tier = { .hosts = { &(uint32_t){ 0 }, 1, 1 } };
	struct timeline timeline = { .facts = &facts,
				     .from_ns = 50,
				     .to_ns = 200,
				     .hosts = { &host, 1, 1 },
				     .tiers = { &tier, 1, 1 },
				     .threads = { &thread, 1, 1 } };
	struct vertex vertex = { .threads = { &(uint32_t){ 0 }, 1, 1 } };
	struct graph graph = { .timeline = &timeline,
			       .waits = &(struct waits){ .index = &index },
			       .vertices = { &vertex, 1, 1 } };
	struct counter_total totals[COUNTER_COUNT];
	counters_sum(&graph, 0, totals);
	CU_ASSERT_EQUAL(totals[COUNTER_CYCLES].value, 100 / 2 + 200 * 2);
	CU_ASSERT_EQUAL(totals[COUNTER_CYCLES].enabled_ns, 150);
	CU_ASSERT_EQUAL(totals[COUNTER_CYCLES].running_ns, 100);
	CU_ASSERT(!totals[COUNTER_PAGE_FAULTS].is_known && !totals[COUNTER_PAGE_FAULTS].enabled_ns);
}

int main(void)
{
	return RUN_SUITE(TEST(each_interval_is_scaled_by_itself),
			 TEST(no_running_time_means_unknown), TEST(large_readings_do_not_wrap),
			 TEST(a_sum_keeps_to_the_group_and_the_window));
}
