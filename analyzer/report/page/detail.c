/* The single waits of each thread, and who ended them, as long lists of numbers. */
#include "analyzer/report/page/data.h"
#include "analyzer/report/pictures/lanes.h"

/* A segment's kind is one of these, or else a state, or STATE_COUNT plus an index of a wait's. */
enum {
	KIND_OF_GAP = -1
};

struct writer {
	struct tables *tables;
	const struct graph *graph;
	const interval_vector *stretches;
	struct map actor_numbers, known_kinds;
	struct keys kind_numbers;
	json_t *actors, *kinds;
};

json_t *page_actor(struct tables *tables, const struct timeline *timeline, uint32_t actor)
{
	if (!actor_is_thread(actor)) {
		const char *label = timeline->sources.items[actor_index(actor)].label;
		return json_pack("[ii]", tables_words(tables, text_copy(label)), -1);
	}
	const struct thread *thread = &timeline->threads.items[actor_index(actor)];
	return json_pack(
		"[ii]",
		tables_words(tables, timeline_name_on(timeline, thread->host, thread->name)),
		thread->tid);
}

static uint32_t number_actor(struct writer *writer, uint32_t actor)
{
	uint32_t fresh = json_array_size(writer->actors);
	uint32_t number = map_intern(&writer->actor_numbers, actor, fresh);
	if (number == fresh)
		json_array_append_new(writer->actors,
				      page_actor(writer->tables, writer->graph->timeline, actor));
	return number;
}

static uint32_t describe_wait(struct writer *writer, const struct activity *wait, uint32_t flags,
			      bool flies)
{
	struct location where = location_of_wait(writer->graph, wait);
	int words = tables_words(writer->tables, words_wait(wait, &where));
	int stack = tables_stack(writer->tables, where.frames);
	bool is_inferred = stack >= 0 && !wait->place.is_sampled;
	uint32_t number =
		keys_number(&writer->kind_numbers, KEY(words, stack, is_inferred, flags, flies));
	if (number == json_array_size(writer->kinds))
		json_array_append_new(writer->kinds,
				      json_pack("{si si sb sb sb sb}", "words", words, "stack",
						stack, "inferred", is_inferred, "open_start",
						flags & SEGMENT_OPEN_START, "open_end",
						flags & SEGMENT_OPEN_END, "flies", flies));
	return number;
}

static uint32_t kind_of_wait(struct writer *writer, uint32_t thread, const struct cursor *cursor,
			     bool flies)
{
	const struct waits *waits = writer->graph->waits;
	uint32_t activity = waits_number(waits, thread, cursor);
	uint32_t flags = cursor->segment.flags & SEGMENT_OPEN;
	struct map_slot *slot =
		map_claim(&writer->known_kinds, map_pair(activity, flags << 1 | flies), NO_INDEX);
	if (slot->value == NO_INDEX)
		slot->value =
			describe_wait(writer, &waits->activities.items[activity], flags, flies);
	return STATE_COUNT + slot->value;
}

static void add_pair(json_t *numbers, int64_t length_ns, int64_t kind)
{
	page_add_number(numbers, length_ns);
	page_add_number(numbers, kind);
}

static void add_wait(struct writer *writer, uint32_t thread, const struct cursor *cursor,
		     json_t *numbers)
{
	const struct segment *wait = &cursor->segment;
	const struct flight *flight =
		thread_flight(&writer->graph->timeline->threads.items[thread], cursor);
	add_pair(numbers, segment_ns(wait), kind_of_wait(writer, thread, cursor, flight));
	page_add_number(numbers, wait->other == ACTOR_UNKNOWN
					 ? NOT_KNOWN
					 : (int64_t)number_actor(writer, wait->other));
	if (flight)
		page_add_number(numbers, wait->end_ns - flight->sent_ns);
}

static json_t *segments_of_thread(struct writer *writer, uint32_t thread)
{
	const struct track *track = &writer->graph->timeline->threads.items[thread].track;
	json_t *numbers = json_array();
	int64_t reached_ns = 0;
	for (struct cursor cursor = { 0 };
	     stretches_next_segment(writer->stretches, track, &cursor);) {
		const struct segment *segment = &cursor.segment;
		if (segment->start_ns != reached_ns)
			add_pair(numbers, segment->start_ns - reached_ns, KIND_OF_GAP);
		if (segment->state == STATE_BLOCKED)
			add_wait(writer, thread, &cursor, numbers);
		else
			add_pair(numbers, segment_ns(segment), segment->state);
		reached_ns = segment->end_ns;
	}
	return numbers;
}

/* Those that meet a stretch, as if they were a thread's runs. */
static json_t *segments_of_spells(const struct writer *writer, const interval_vector *spells)
{
	json_t *numbers = json_array();
	int64_t reached_ns = 0;
	VECTOR_EACH(spell, spells) {
		if (!stretches_meet(writer->stretches, *spell))
			continue;
		add_pair(numbers, spell->start_ns - reached_ns, KIND_OF_GAP);
		add_pair(numbers, interval_ns(*spell), STATE_RUNNING);
		reached_ns = spell->end_ns;
	}
	return numbers;
}

static json_t *lane_of(struct writer *writer, const struct lane *lane)
{
	const struct timeline *timeline = writer->graph->timeline;
	uint32_t index = actor_index(lane->actor);
	return json_pack("[iioo]", number_actor(writer, lane->actor), lane->row,
			 actor_is_thread(lane->actor)
				 ? segments_of_thread(writer, index)
				 : segments_of_spells(writer, &timeline->sources.items[index].busy),
			 segments_of_spells(writer, &lane->on_path));
}

json_t *page_detail(struct tables *tables, const struct result *result, const struct chart *chart,
		    const landmark_vector *landmarks)
{
	SCOPED(vector_release)
	interval_vector stretches = stretches_choose(result, chart, landmarks);
	SCOPED(lanes_release) struct lanes lanes = lanes_choose(result, chart, &stretches);
	struct writer writer = { tables, result->graph, &stretches, .actors = json_array(),
				 .kinds = json_array() };
	json_t *periods = json_array(), *list = json_array();
	VECTOR_EACH(stretch, &stretches)
		json_array_append_new(periods, json_pack("{sI sI}", "from", WIDE(stretch->start_ns),
							 "to", WIDE(stretch->end_ns)));
	VECTOR_EACH(lane, &lanes.all)
		json_array_append_new(list, lane_of(&writer, lane));
	map_release(&writer.actor_numbers);
	map_release(&writer.known_kinds);
	keys_release(&writer.kind_numbers);
	return json_pack("{so so sI so so}", "stretches", periods, "lanes", list, "left_out",
			 WIDE(lanes.left_out), "actors", writer.actors, "kinds", writer.kinds);
}
