#include "analyzer/formats/page.h"

#include <endian.h>

#include "tests/suite.h"

enum {
	PAGE_WORDS = 16
};
static const struct page_layout little = { false, 8, 4 * PAGE_WORDS },
				big = { true, 4, 4 * PAGE_WORDS };

#define HEADER(type, delta) ((delta) << 5 | (type))

static struct error *open_little(struct page *page, uint32_t *words)
{
	for (int i = 0; i < PAGE_WORDS; i++)
		words[i] = htole32(words[i]);
	return page_open(page, (const uint8_t *)words, &little);
}

static void expect_record(struct page *page, int64_t time_ns, uint32_t size)
{
	struct raw_record record = { 0 };
	ASSERT_OK(page_next(page, &record));
	CU_ASSERT_PTR_NOT_NULL(record.data);
	CU_ASSERT_EQUAL(record.time_ns, time_ns);
	CU_ASSERT_EQUAL(record.size, size);
}

static void deltas_padding_and_extensions_all_move_the_clock(void)
{
	uint32_t words[PAGE_WORDS] = {
		1000,          0, 40,           0, HEADER(1, 5), 0, HEADER(29, 7), 4,
		HEADER(30, 1), 2, HEADER(0, 3), 12
	};
	struct page page;
	ASSERT_OK(open_little(&page, words));
	expect_record(&page, 1005, 4);
	expect_record(&page, 1005 + 7 + (2 << 27) + 1 + 3, 8);
	struct raw_record record;
	ASSERT_OK(page_next(&page, &record));
	CU_ASSERT_PTR_NULL(record.data);
}

static void a_loss_is_seen_behind_a_leading_time_stamp(void)
{
	uint32_t words[PAGE_WORDS] = { 1000,         0, 0xc0000010, 0, HEADER(31, 2000), 0,
				       HEADER(1, 0), 0, 812 };
	struct page page;
	ASSERT_OK(open_little(&page, words));
	CU_ASSERT(page.follows_loss);
	CU_ASSERT_EQUAL(page.lost, 812);
	expect_record(&page, 2000, 4);
}

static void big_endian_pages_of_a_32_bit_kernel_are_read(void)
{
	uint32_t words[PAGE_WORDS] = { 0, htobe32(1000), htobe32(12), htobe32(2U << 27 | 9) };
	struct page page;
	ASSERT_OK(page_open(&page, (const uint8_t *)words, &big));
	expect_record(&page, 1009, 8);
}

static void lengths_beyond_the_page_are_refused(void)
{
	struct page page;
	uint32_t overfull[PAGE_WORDS] = { 0, 0, 49 };
	ASSERT_FAILS(open_little(&page, overfull), "claims 49 bytes");
	uint32_t overlong[PAGE_WORDS] = { 0, 0, 8, 0, HEADER(0, 0), 0 };
	ASSERT_OK(open_little(&page, overlong));
	struct raw_record record;
	ASSERT_FAILS(page_next(&page, &record), "past the end");
}

int main(void)
{
	return RUN_SUITE(TEST(deltas_padding_and_extensions_all_move_the_clock),
			 TEST(a_loss_is_seen_behind_a_leading_time_stamp),
			 TEST(big_endian_pages_of_a_32_bit_kernel_are_read),
			 TEST(lengths_beyond_the_page_are_refused));
}
