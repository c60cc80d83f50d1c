#include "common/options.h"
#include "common/units.h"
#include "tests/suite.h"

static bool gives(char *(*rewrite)(const char *), const char *text, const char *expected)
{
	AUTO(free) char *result = rewrite(text);
	return strcmp(result, expected) == 0;
}

static void control_characters_become_visible(void)
{
	CU_ASSERT(gives(text_printable, "a\033[2J\n", "a\\x1b[2J\\x0a"));
	CU_ASSERT(gives(text_printable, "\xc2\x9b", "\\xc2\\x9b"));
	CU_ASSERT(gives(text_printable, "caf\xc3\xa9", "caf\xc3\xa9"));
}

static void noncharacters_become_visible(void)
{
	CU_ASSERT(gives(text_printable, "\xef\xbf\xbe", "\\xef\\xbf\\xbe"));
	CU_ASSERT(gives(text_printable, "\xf0\x9f\xbf\xbf", "\\xf0\\x9f\\xbf\\xbf"));
	CU_ASSERT(gives(text_printable, "\xef\xbf\xbd", "\xef\xbf\xbd"));
}

static void broken_utf8_is_replaced(void)
{
	CU_ASSERT(gives(text_valid_utf8, "caf\xc3", "caf\xef\xbf\xbd"));
	CU_ASSERT(gives(text_valid_utf8, "\xc0\xaf", "\xef\xbf\xbd\xef\xbf\xbd"));
	CU_ASSERT(gives(text_valid_utf8, "a\nb", "a\nb"));
}

static void quantities_read_naturally(void)
{
	CU_ASSERT_STRING_EQUAL(show_duration(190 * MICROSECOND).text, "190 us");
	CU_ASSERT_STRING_EQUAL(show_duration(999900 * MICROSECOND).text, "1.0 s");
	CU_ASSERT_STRING_EQUAL(show_count(1234567).text, "1,234,567");
	CU_ASSERT_STRING_EQUAL(show_size(3 * MIB / 2).text, "1.5 MiB");
}

static void sizes_and_times_are_parsed_or_refused(void)
{
	uint64_t bytes = 0;
	ASSERT_OK(option_size("1.5MiB", &bytes));
	CU_ASSERT_EQUAL(bytes, 3 * MIB / 2);
	ASSERT_FAILS(option_size("12Q", &bytes), "'12Q'");
	int64_t ns = 0;
	ASSERT_OK(option_duration("0.25", &ns));
	CU_ASSERT_EQUAL(ns, 250 * MILLISECOND);
	ASSERT_FAILS(option_duration("nan", &ns), "'nan'");
	ASSERT_FAILS(option_duration("-1", &ns), "'-1'");
}

static int64_t time_of(const char *text)
{
	int64_t ns = -1;
	error_free(option_instant(text, &ns));
	return ns;
}

static void times_take_units(void)
{
	CU_ASSERT_EQUAL(time_of("500ms"), SECOND / 2);
	CU_ASSERT_EQUAL(time_of("2s"), 2 * SECOND);
	CU_ASSERT_EQUAL(time_of("1m"), 60 * SECOND);
	CU_ASSERT_EQUAL(time_of("1.5H"), 5400 * SECOND);
	CU_ASSERT_EQUAL(time_of("1m30s"), 90 * SECOND);
	CU_ASSERT_EQUAL(time_of("1e-3"), MILLISECOND);
	static const char *const wrong[] = { "", "m", "1x", "1m30", "1.5.5", "1m-5s", "1e9h" };
	ARRAY_EACH(text, wrong)
		CU_ASSERT_EQUAL(time_of(*text), -1);
}

int main(void)
{
	return RUN_SUITE(TEST(control_characters_become_visible), TEST(broken_utf8_is_replaced),
			 TEST(noncharacters_become_visible), TEST(times_take_units),
			 TEST(quantities_read_naturally),
			 TEST(sizes_and_times_are_parsed_or_refused));
}
