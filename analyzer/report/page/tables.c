#include "analyzer/report/page/tables.h"

#include "analyzer/report/text_stacks.h"

enum {
	LONGEST_NAME = 160,
	LONGEST_SENTENCE = 1200,
	LONGEST_IN_TABLE = 300,
	MOST_KERNEL_FRAMES = 12,
	MOST_USER_FRAMES = 32,
	/* In bytes. Stacks run out first, since a wait without its words says nothing. */
	ROOM_FOR_STACKS = 450000,
	ROOM = 850000,
	ROOM_OF_INDEX = 5,
};

static json_t *cut_to(const char *text, size_t longest)
{
	if (!text)
		return json_null();
	AUTO(free) char *printable = text_printable(text);
	if (strlen(printable) <= longest)
		return json_string(printable);
	size_t length = longest;
	while ((printable[length] & 0xc0) == 0x80)
		length--;
	return json_sprintf("%.*s...", (int)length, printable);
}

json_t *page_name(const char *text)
{
	return cut_to(text, LONGEST_NAME);
}

json_t *page_sentence(const char *text)
{
	return cut_to(text, LONGEST_SENTENCE);
}

json_t *page_words(char *text)
{
	AUTO(free) char *owned = text;
	return page_sentence(owned);
}

static int number_of(struct tables *tables, const char *text)
{
	size_t count = tables->texts.texts.count;
	uint32_t number = names_number(&tables->texts, span_of(text));
	if (number == count)
		tables->bytes += LESSER(strlen(text), LONGEST_IN_TABLE) + ROOM_OF_INDEX;
	return (int)number;
}

int tables_words(struct tables *tables, char *text)
{
	AUTO(free) char *owned = text;
	if (!owned)
		return NOT_KNOWN;
	bool is_new =
		keys_find(&tables->texts.keys, (struct key){ text, strlen(text) }) == NO_INDEX;
	return is_new && tables->bytes > ROOM ? NO_ROOM : number_of(tables, text);
}

static index_vector number_frames(struct tables *tables, const frame_vector *frames)
{
	index_vector numbers = { 0 };
	size_t kernel = 0, user = 0;
	VECTOR_EACH(frame, frames) {
		size_t depth = frame->in_kernel ? kernel++ : user++;
		size_t most = frame->in_kernel ? MOST_KERNEL_FRAMES : MOST_USER_FRAMES;
		if (depth > most)
			continue;
		AUTO(free) char *place = text_of_place(frame);
		VECTOR_PUSH(&numbers, number_of(tables, depth < most ? frame->function : "..."));
		VECTOR_PUSH(&numbers, number_of(tables, place));
	}
	return numbers;
}

int tables_stack(struct tables *tables, const frame_vector *frames)
{
	if (!frames || !frames->count)
		return NOT_KNOWN;
	struct key key = KEY((uintptr_t)frames->items, frames->count);
	if (keys_find(&tables->stacks, key) == NO_INDEX) {
		if (tables->bytes > ROOM_FOR_STACKS)
			return NO_ROOM;
		VECTOR_PUSH(&tables->frames, number_frames(tables, frames));
		tables->bytes += VECTOR_LAST(&tables->frames)->count * ROOM_OF_INDEX;
	}
	return (int)keys_number(&tables->stacks, key);
}

json_t *tables_to_json(const struct tables *tables)
{
	json_t *texts = json_array(), *stacks = json_array();
	VECTOR_EACH(text, &tables->texts.texts)
		json_array_append_new(texts, cut_to(*text, LONGEST_IN_TABLE));
	VECTOR_EACH(numbers, &tables->frames) {
		json_t *stack = json_array();
		VECTOR_EACH(number, numbers)
			json_array_append_new(stack, json_integer(*number));
		json_array_append_new(stacks, stack);
	}
	return json_pack("{so so}", "texts", texts, "stacks", stacks);
}

void tables_release(struct tables *tables)
{
	VECTOR_EACH(numbers, &tables->frames)
		free(numbers->items);
	free(tables->frames.items);
	keys_release(&tables->stacks);
	names_release(&tables->texts);
}
