#include "common/names.h"

uint32_t names_number(struct names *names, struct span text)
{
	struct key key = { text.data, text.length ? strnlen(text.data, text.length) : 0 };
	char **kept = KEYED_ITEM(&names->keys, &names->texts, key, span_copy(text));
	return kept - names->texts.items;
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
	keys_release(&names->keys);
	*names = (struct names){ 0 };
}
