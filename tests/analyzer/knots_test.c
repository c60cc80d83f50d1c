#include "analyzer/graph/knots.h"

#include "tests/suite.h"

enum {
	A,
	B,
	C,
	D,
	VERTICES
};

/* The heaviest knot as letters, with weights in percent of the recording. */
static bool finds(const char *expected, const bool *is_background, const struct arc *arcs,
		  size_t count)
{
	const struct knot_search search = { VERTICES, arcs, count, 1, 20, is_background };
	SCOPED(knots_release) knot_vector knots = { 0 };
	if (error_report(knots_find(&search, &knots)) || !knots.count)
		return false;
	AUTO(free) char *letters = text_copy(knots.items[0].is_sink ? "sink " : "");
	VECTOR_EACH(vertex, &knots.items[0].vertices)
		text_append(&letters, "%c", 'A' + *vertex);
	return strcmp(letters, expected) == 0;
}

#define ASSERT_KNOT(expected, background, ...)                                  \
	do {                                                                    \
		const struct arc arcs[] = { __VA_ARGS__ };                      \
		CU_ASSERT(finds(expected, background, arcs, ARRAY_SIZE(arcs))); \
	} while (0)

static void the_longest_wait_is_not_the_knot(void)
{
	ASSERT_KNOT("BC", NULL, { A, B, 80 }, { B, C, 50 }, { C, B, 50 });
}

static void light_edges_are_dropped(void)
{
	ASSERT_KNOT("sink B", NULL, { A, B, 80 }, { B, A, 0.9 });
}

static void a_simple_cycle_is_not_refined(void)
{
	ASSERT_KNOT("AB", NULL, { A, B, 80 }, { B, A, 2 });
}

static void refinement_removes_the_lightest_edge_first(void)
{
	ASSERT_KNOT("BC", NULL, { A, B, 80 }, { B, A, 2 }, { B, C, 50 }, { C, B, 3 });
	ASSERT_KNOT("A", NULL, { A, A, 90 }, { A, B, 5 }, { B, A, 95 });
}

static void refinement_stops_at_heavy_edges(void)
{
	ASSERT_KNOT("ABC", NULL, { A, B, 80 }, { B, A, 21 }, { B, C, 50 }, { C, B, 30 });
}

static void a_background_sink_hides_no_knot(void)
{
	ASSERT_KNOT("sink D", NULL, { A, B, 50 }, { B, A, 50 }, { B, D, 2 });
	ASSERT_KNOT("AB", ((const bool[VERTICES]){ [D] = true }), { A, B, 50 }, { B, A, 50 },
		    { B, D, 2 });
}

int main(void)
{
	return RUN_SUITE(TEST(the_longest_wait_is_not_the_knot), TEST(light_edges_are_dropped),
			 TEST(a_simple_cycle_is_not_refined),
			 TEST(refinement_removes_the_lightest_edge_first),
			 TEST(refinement_stops_at_heavy_edges),
			 TEST(a_background_sink_hides_no_knot));
}
