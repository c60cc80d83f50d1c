/* Decodes one page of the kernel's trace ring buffer, checking every length. */
#pragma once

#include "analyzer/formats/recording.h"

struct page {
	const uint8_t *at, *end;
	bool big_endian;
	uint64_t time_ns;
	bool follows_loss; /* Events were overwritten just before this page. */
	uint64_t lost;     /* How many, or 0 if the kernel had no room to say. */
};

/* What the pages so far have told of. */
struct page_losses {
	bool happened;
	uint64_t count; /* As far as is known. */
};

static inline void page_add_losses(const struct page *page, struct page_losses *losses)
{
	losses->happened |= page->follows_loss;
	losses->count += page->lost;
}

struct raw_record {
	int64_t time_ns;
	const uint8_t *data; /* NULL after the last one. */
	uint32_t size;
};

/* Reads an unsigned number of 1, 2, 4 or 8 bytes. */
static inline uint64_t load_number(const uint8_t *data, uint32_t size, bool big_endian)
{
	bool swap = big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	uint16_t two;
	uint32_t four;
	uint64_t eight;
	switch (size) {
	case 2:
		memcpy(&two, data, 2);
		return swap ? __builtin_bswap16(two) : two;
	case 4:
		memcpy(&four, data, 4);
		return swap ? __builtin_bswap32(four) : four;
	case 8:
		memcpy(&eight, data, 8);
		return swap ? __builtin_bswap64(eight) : eight;
	default:
		return *data;
	}
}

/* data holds layout->page_size bytes, and must outlive the page. */
struct error *page_open(struct page *page, const uint8_t *data, const struct page_layout *layout)
	MUST_CHECK;
struct error *page_next(struct page *page, struct raw_record *record_out) MUST_CHECK;
/* The same, but it also gives padding and time stamps. */
struct error *page_next_entry(struct page *page, struct raw_record *entry_out, bool *is_event_out)
	MUST_CHECK;
