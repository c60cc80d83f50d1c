#include "common/names.h"

uint32_t names_number(struct names *names, struct span text)
{
	uint64_t hash = 1;
	for (size_t i = 0; i < text.length && text.data[i]; i++)
		hash = hash_mix(hash, (unsigned char)text.data[i]);
	for (;; hash++) {
		char **kept = MAP_ITEM(&names->by_hash, &names->texts, hash, span_copy(text));
		if (span_equals(text, *kept))
			return kept - names->texts.items;
	}
}

const char *names_keep(struct names *names, struct span text)
{
	uint32_t number = names_number(names, text);
	return names->texts.items[number];
}

void names_release(struct names *names)
{
	VECTOR_EACH(text, &names->texts)
		free(*text);
	free(names->texts.items);
	map_release(&names->by_hash);
	*names = (struct names){ 0 };
}
