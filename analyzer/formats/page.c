#include "analyzer/formats/page.h"

enum {
	TYPE_LONG_RECORD = 0,
	TYPE_PADDING = 29,
	TYPE_TIME_EXTEND = 30,
	TYPE_TIME_STAMP = 31,
	DELTA_BITS = 27,
	WORD = 4,
};

#define LOW_27_BITS ((UINT32_C(1) << DELTA_BITS) - 1)
#define FLAG_LOSS (UINT32_C(1) << 31)
#define FLAG_LOSS_COUNTED (UINT32_C(1) << 30)
/* An absolute stamp lacks its top five bits. */
#define STAMP_MASK ((UINT64_C(1) << 59) - 1)

struct error *page_open(struct page *page, const uint8_t *data, const struct page_layout *layout)
{
	uint32_t header_size = 8 + layout->long_size, room = layout->page_size - header_size;
	uint64_t commit = load_number(data + 8, layout->long_size, layout->big_endian);
	uint32_t length = commit & LOW_27_BITS;
	if (length > room)
		return error_new(ERROR_BAD_TRACE, "a page claims %u bytes but holds %u", length,
				 room);
	*page = (struct page){
		.at = data + header_size,
		.end = data + header_size + length,
		.big_endian = layout->big_endian,
		.time_ns = load_number(data, 8, layout->big_endian),
		.follows_loss = commit & FLAG_LOSS,
	};
	if (commit & FLAG_LOSS_COUNTED && room - length >= layout->long_size)
		page->lost = load_number(page->end, layout->long_size, layout->big_endian);
	return NULL;
}

static struct error *overrun(void)
{
	return error_new(ERROR_BAD_TRACE, "an event runs past the end of its page");
}

static inline struct error *next_entry(struct page *page, struct raw_record *entry_out,
				       bool *is_event_out)
{
	entry_out->data = NULL;
	if (page->end - page->at < WORD)
		return NULL;
	uint32_t header = load_number(page->at, WORD, page->big_endian);
	uint32_t type = page->big_endian ? header >> DELTA_BITS : header & 31;
	uint64_t delta = page->big_endian ? header & LOW_27_BITS : header >> 5;
	const uint8_t *data = page->at + WORD;
	uint64_t size = (uint64_t)type * WORD;
	if (type == TYPE_PADDING && !delta)
		return NULL;
	if (type == TYPE_LONG_RECORD || type >= TYPE_PADDING) {
		if (page->end - data < WORD)
			return overrun();
		uint64_t word = load_number(data, WORD, page->big_endian);
		data += WORD;
		/* As a length, the word counts itself. */
		size = type > TYPE_PADDING ? 0 : (word - WORD + 3) & ~UINT64_C(3);
		if (type > TYPE_PADDING)
			delta += word << DELTA_BITS;
	}
	if (size > (uint64_t)(page->end - data))
		return overrun();
	page->at = data + size;
	page->time_ns = type == TYPE_TIME_STAMP ? (page->time_ns & ~STAMP_MASK) | delta
						: page->time_ns + delta;
	*is_event_out = type < TYPE_PADDING;
	if (*is_event_out && page->time_ns >> 61)
		return error_new(ERROR_BAD_TRACE, "an event has an impossible time");
	*entry_out = (struct raw_record){ (int64_t)page->time_ns, data, size };
	return NULL;
}

struct error *page_next_entry(struct page *page, struct raw_record *entry_out, bool *is_event_out)
{
	return next_entry(page, entry_out, is_event_out);
}

struct error *page_next(struct page *page, struct raw_record *record_out)
{
	bool is_event = false;
	do
		TRY(next_entry(page, record_out, &is_event));
	while (record_out->data && !is_event);
	return NULL;
}
