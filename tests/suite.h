/* What the CUnit suites share. */
#pragma once

#include <CUnit/Basic.h>

#include "common/map.h"
#include "common/text.h"

enum {
	EXIT_SKIPPED = 77
};

struct test {
	const char *name;
	void (*run)(void);
};

#define TEST(function)              \
	{                           \
#function, function \
	}
#define ASSERT_OK(call) CU_ASSERT_EQUAL_FATAL(error_report(call), 0)
#define ASSERT_FAILS(call, words) CU_ASSERT(fails_with(call, words))
#define RUN_SUITE(...) run_suite(__FILE__, (const struct test[]){ __VA_ARGS__, { 0 } })

static inline bool fails_with(struct error *err, const char *words)
{
	bool matches = err && strstr(err->message, words);
	error_free(err);
	return matches;
}

/* The same series on every run. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
	*seed = hash_mix(*seed, 0x5851f42d4c957f2d);
	return (*seed >> 20) % bound;
}

static inline int run_suite(const char *name, const struct test *tests)
{
	if (CU_initialize_registry() != CUE_SUCCESS)
		return EXIT_FAILURE;
	CU_pSuite suite = CU_add_suite(name, NULL, NULL);
	bool passed = suite != NULL;
	for (; passed && tests->name; tests++)
		passed = CU_add_test(suite, tests->name, tests->run) != NULL;
	/* The run's own status ignores failed assertions. */
	passed = passed && CU_basic_run_tests() == CUE_SUCCESS && CU_get_number_of_failures() == 0;
	CU_cleanup_registry();
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
