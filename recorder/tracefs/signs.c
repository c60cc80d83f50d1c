#include "recorder/tracefs/signs.h"

#include <kbuffer.h>
#include <string.h>

#include "common/text.h"

#define EVENTS_WERE_LOST (UINT32_C(1) << 31)
enum {
	/* Every event starts with its type, two bytes of flags, and the current thread. */
	CURRENT_OFFSET = 4
};

/* An event's type, or -1 if the kernel lacks it, and where it names another thread. */
struct shape {
	long type, thread_offset;
};

struct sign_reader {
	struct kbuffer *events;
	struct shape switching, waking, birth;
	/* These two are of the lower 32 bits of a long. */
	long state_offset, commit_offset;
};

/* The number that follows the label; -1 if there is none. */
static long number_after(const char *text, const char *label)
{
	const char *at = text ? strstr(text, label) : NULL;
	return at ? strtol(at + strlen(label), NULL, 10) : -1;
}

static long offset_of(const char *format, const char *field)
{
	AUTO(free) char *label = text_format(" %s;\toffset:", field);
	return number_after(format, label);
}

static struct shape shape_of(const char *format, const char *field)
{
	long offset = offset_of(format, field);
	return (struct shape){ offset < 0 ? -1 : number_after(format, "\nID:"), offset };
}

struct sign_reader *sign_reader_new(const struct source *source)
{
	bool is_wide = source->layout.long_size == 8;
	long lower_half = is_wide && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0;
	const char *switch_format = source_format(source, "sched_switch");
	struct sign_reader *reader = NEW(struct sign_reader);
	*reader = (struct sign_reader){
		memory_require(kbuffer_alloc(is_wide ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4,
					     KBUFFER_ENDIAN_SAME_AS_HOST)),
		shape_of(switch_format, "next_pid"),
		shape_of(source_format(source, "sched_waking"), "pid"),
		shape_of(source_format(source, "task_newtask"), "pid"),
		offset_of(switch_format, "prev_state") + lower_half,
		(long)sizeof(uint64_t) + lower_half,
	};
	return reader;
}

void sign_reader_free(struct sign_reader *reader)
{
	kbuffer_free(reader->events);
	free(reader);
}

static int32_t word_at(const uint8_t *bytes, long offset)
{
	int32_t word;
	memcpy(&word, bytes + offset, sizeof(word));
	return word;
}

static void add_event(const struct sign_reader *reader, const uint8_t *event, int64_t time_ns,
		      struct trail *trail)
{
	uint16_t type;
	memcpy(&type, event, sizeof(type));
	int32_t current = word_at(event, CURRENT_OFFSET);
	if (type == reader->switching.type)
		trail_add_switch(trail, time_ns, current, word_at(event, reader->state_offset),
				 word_at(event, reader->switching.thread_offset));
	else if (type == reader->waking.type)
		trail_add(trail,
			  (struct sign){ time_ns, SIGN_WAKE,
					 .tid = word_at(event, reader->waking.thread_offset) });
	else if (type == reader->birth.type)
		trail_add(trail, (struct sign){ time_ns, SIGN_BIRTH,
						word_at(event, reader->birth.thread_offset),
						.detail = current });
}

void sign_reader_add_page(struct sign_reader *reader, uint8_t *page, struct trail *trail)
{
	if (kbuffer_load_subbuffer(reader->events, page) != 0)
		return;
	/* kbuffer_missed_events overlooks a loss if the page starts with a time. */
	if ((uint32_t)word_at(page, reader->commit_offset) & EVENTS_WERE_LOST)
		trail_add_loss(trail, (int64_t)kbuffer_timestamp(reader->events));
	unsigned long long time_ns = 0;
	for (const uint8_t *event = kbuffer_read_event(reader->events, &time_ns); event;
	     event = kbuffer_next_event(reader->events, &time_ns))
		add_event(reader, event, (int64_t)time_ns, trail);
}
