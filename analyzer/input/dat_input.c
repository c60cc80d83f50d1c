#include "analyzer/input/dat_input.h"

#include <stdlib.h>

#include "analyzer/formats/blob.h"
#include "analyzer/formats/trace_dat.h"
#include "analyzer/input/catalog.h"
#include "analyzer/input/decoder.h"
#include "common/heap.h"

struct lane {
	struct dat_reader reader;
	struct raw_record record; /* The next to deliver. */
	int64_t previous_ns;
	bool starts_late; /* Its buffer had wrapped, and that has yet to be told. */
};

struct dat_input {
	struct input input;
	struct span whole;
	struct trace_dat file;
	struct decoder *decoder;
	bool salvage, top_is_spent;
	VECTOR(struct lane) lanes;
	heap queue;
	int64_t end_ns;
	/* Several instances may log one event, and each kind is taken from only one. */
	uint32_t buffer_of[EVENT_LOSS];
};

static struct error *advance(struct dat_input *dat, struct lane *lane)
{
	lane->previous_ns = lane->record.time_ns;
	struct error *err = dat_reader_next(&lane->reader, &lane->record);
	if (!err)
		return NULL;
	lane->record.data = NULL;
	dat->end_ns = LESSER(dat->end_ns, lane->previous_ns);
	return input_meet_damage(&dat->input, dat->salvage, err);
}

/* A loss is due when it began, which is just after the record before it. */
static int64_t due_ns(const struct lane *lane)
{
	return lane->reader.losses.happened ? lane->previous_ns : lane->record.time_ns;
}

static struct error *take_top(struct dat_input *dat, struct lane *lane, struct event *event)
{
	struct input_facts *facts = &dat->input.facts;
	facts->duration_ns = GREATER(facts->duration_ns, due_ns(lane) - facts->origin_ns);
	if (lane->starts_late) {
		event_make_late_start(event);
		lane->starts_late = false;
	} else if (lane->reader.losses.happened) {
		event_make_loss(event, lane->reader.losses.count,
				lane->record.time_ns - facts->origin_ns);
		lane->reader.losses = (struct page_losses){ 0 };
		heap_rekey_top(&dat->queue, due_ns(lane));
	} else {
		struct error *err = decoder_decode(dat->decoder, &lane->record, event);
		if (err)
			return dat_reader_locate(&lane->reader, err);
		dat->top_is_spent = true;
	}
	event->cpu = lane->reader.cpu->number;
	event->time_ns = facts->duration_ns;
	return NULL;
}

static struct error *refill_top(struct dat_input *dat)
{
	struct lane *lane = &dat->lanes.items[dat->queue.items[0].index];
	dat->top_is_spent = false;
	TRY(advance(dat, lane));
	if (lane->record.data)
		heap_rekey_top(&dat->queue, due_ns(lane));
	else
		heap_pop(&dat->queue);
	return NULL;
}

static bool is_duplicate(struct dat_input *dat, const struct event *event, uint32_t buffer)
{
	if (event->type == EVENT_OTHER || event->type >= EVENT_LOSS)
		return false;
	uint32_t *owner = &dat->buffer_of[event->type];
	*owner = *owner ?: buffer + 1;
	return *owner != buffer + 1;
}

static struct error *next(struct input *input, struct event *event, bool *more_out)
{
	struct dat_input *dat = (struct dat_input *)input;
	for (;;) {
		if (dat->top_is_spent)
			TRY(refill_top(dat));
		*more_out = dat->queue.count && dat->queue.items[0].key <= dat->end_ns;
		if (!*more_out)
			return NULL;
		struct lane *lane = &dat->lanes.items[dat->queue.items[0].index];
		TRY(take_top(dat, lane, event));
		if (!is_duplicate(dat, event, lane->reader.cpu->buffer))
			return NULL;
	}
}

static struct error *check_clock(struct dat_input *dat, struct span clock)
{
	if (!span_equals(clock, "counter") && !span_equals(clock, "uptime") &&
	    (dat->file.tick_multiplier ||
	     !(span_equals(clock, "x86-tsc") || span_equals(clock, "ppc-tb"))))
		return NULL;
	return error_hint(error_new(ERROR_BAD_TRACE,
				    "its clock, '%.*s', does not count nanoseconds",
				    (int)clock.length, clock.data),
			  "record again with: trace-cmd record -C mono");
}

static struct error *open_lanes(struct dat_input *dat)
{
	struct input_facts *facts = &dat->input.facts;
	struct span clock = { 0 };
	bool has_other_clock = false;
	facts->origin_ns = INT64_MAX;
	facts->cpus = dat->file.cpu_count;
	VECTOR_EACH(cpu, &dat->file.cpus) {
		if (clock.length && cpu->clock.length &&
		    !span_begins(cpu->clock, clock.data, clock.length)) {
			has_other_clock = true;
			continue;
		}
		VECTOR_PUSH(&dat->lanes, (struct lane){ 0 });
		struct lane *lane = VECTOR_LAST(&dat->lanes);
		dat_reader_start(&lane->reader, &dat->file, cpu);
		TRY(advance(dat, lane));
		if (!lane->record.data)
			continue;
		lane->starts_late = lane->reader.losses.happened;
		lane->reader.losses = (struct page_losses){ 0 };
		clock = cpu->clock;
		heap_push(&dat->queue, due_ns(lane), dat->lanes.count - 1);
		facts->origin_ns = LESSER(facts->origin_ns, lane->record.time_ns);
		facts->cpus = GREATER(facts->cpus, cpu->number + 1);
	}
	if (has_other_clock)
		warnings_add(&facts->warnings, "other_clock",
			     "an instance with another clock than the first is left out");
	return dat->queue.count ? check_clock(dat, clock)
				: error_new(ERROR_BAD_TRACE, "it holds no events");
}

static void release(struct input *input)
{
	struct dat_input *dat = (struct dat_input *)input;
	VECTOR_EACH(lane, &dat->lanes)
		dat_reader_release(&lane->reader);
	free(dat->lanes.items);
	free(dat->queue.items);
	decoder_free(dat->decoder);
	trace_dat_release(&dat->file);
	blob_release(&dat->whole);
}

struct error *dat_input_open(struct stream *stream, bool salvage, struct input **input_out)
{
	struct dat_input *dat = NEW(struct dat_input);
	AUTO(input_close) struct input *input = &dat->input;
	*dat = (struct dat_input){
		.input = { .facts = { .complete = true, .capture_command = CAPTURE_WITH_TRACE_CMD },
			   .next = next,
			   .release = release },
		.salvage = salvage,
		.end_ns = INT64_MAX
	};
	TRY(input_meet_damage(input, salvage, stream_map(stream, &dat->whole)));
	TRY(trace_dat_read(&dat->file, dat->whole));
	dat->decoder = decoder_of_tracing_data(&dat->file.tracing, &input->facts.warnings);
	TRY(open_lanes(dat));
	*input_out = TAKE(input);
	return NULL;
}
