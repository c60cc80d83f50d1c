#include "analyzer/graph/forest.h"

#include "tests/suite.h"

enum {
	NODES = 40
};

static bool is_above(const uint32_t *parents, uint32_t ancestor, uint32_t node)
{
	for (; node != NO_INDEX; node = parents[node])
		if (node == ancestor)
			return true;
	return false;
}

static void integrals_match_counting_at_every_tick(void)
{
	AUTO(forest_free) struct forest *forest = forest_new(NODES);
	uint32_t parents[NODES];
	memset(parents, 0xff, sizeof(parents));
	uint64_t expected[NODES] = { 0 }, seed = 11;
	for (int64_t now = 0; now < 20000; now++) {
		uint32_t node = random_below(&seed, NODES), other = random_below(&seed, NODES);
		CU_ASSERT_EQUAL(forest_integral(forest, other, now), expected[other]);
		if (parents[node] == NO_INDEX) {
			bool closes_cycle = is_above(parents, node, other);
			CU_ASSERT_EQUAL(forest_link(forest, node, other, now), !closes_cycle);
			parents[node] = closes_cycle ? NO_INDEX : other;
		} else if (now % 5 == 0) {
			forest_cut(forest, node, parents[node], now);
			parents[node] = NO_INDEX;
		}
		for (uint32_t below = 0; below < NODES; below++)
			for (uint32_t above = below; above != NO_INDEX; above = parents[above])
				expected[above]++;
	}
}

static void a_convoy_has_no_depth_limit(void)
{
	enum {
		DEPTH = 200000
	};
	AUTO(forest_free) struct forest *forest = forest_new(DEPTH);
	for (uint32_t node = 1; node < DEPTH; node++)
		CU_ASSERT(forest_link(forest, node, node - 1, 0));
	for (uint32_t node = 1; node < DEPTH; node++) {
		forest_cut(forest, node, node - 1, node);
		CU_ASSERT_EQUAL(forest_integral(forest, node, node),
				(uint64_t)node * (DEPTH - node));
	}
}

int main(void)
{
	return RUN_SUITE(TEST(integrals_match_counting_at_every_tick),
			 TEST(a_convoy_has_no_depth_limit));
}
