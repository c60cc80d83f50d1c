#include "recorder/runtimes/frames.h"

enum {
	MOST_FRAMES = 256 << 10,
	MOST_NAME_BYTES = 16 << 20,
};

static struct key name_key(const char *name)
{
	return (struct key){ name ?: "", strnlen(name ?: "", LONGEST_RUNTIME_NAME) };
}

static uint32_t name_number(struct frame_table *table, const char *name, bool may_add)
{
	struct key key = name_key(name);
	return may_add ? names_number(&table->names, (struct span){ key.bytes, key.size })
		       : keys_find(&table->names.keys, key);
}

static uint32_t number_frame(struct frame_table *table, struct runtime_frame frame, bool may_add)
{
	uint32_t function = name_number(table, frame.function, may_add),
		 file = name_number(table, frame.file, may_add);
	uint64_t key[] = { map_pair(function, file), map_pair(frame.line, frame.flags),
			   map_pair(frame.language, frame.origin) };
	if (!may_add)
		return keys_find(&table->keys, KEY_OF(key));
	frame.function = table->names.texts.items[function];
	frame.file = table->names.texts.items[file];
	return KEYED_ITEM(&table->keys, &table->all, KEY_OF(key), frame) - table->all.items;
}

uint32_t frame_table_add(struct frame_table *table, struct runtime_frame frame)
{
	bool has_room =
		table->all.count < MOST_FRAMES && table->names.keys.bytes.count < MOST_NAME_BYTES;
	uint32_t number = number_frame(table, frame, has_room);
	return number != NO_INDEX
		       ? number
		       : number_frame(table,
				      (struct runtime_frame){ "[unknown]",
							      .language = frame.language,
							      .origin = ORIGIN_STANDARD },
				      true);
}

void frame_table_release(struct frame_table *table)
{
	names_release(&table->names);
	keys_release(&table->keys);
	free(table->all.items);
}
