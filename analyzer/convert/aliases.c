#include "analyzer/convert/aliases.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "analyzer/input/catalog.h"

#define FIRST_LOOSE_ADDRESS UINT64_C(0x10000000)
enum {
	LETTERS = 26,
	WITHIN_A_WORD = 7,
};

static uint32_t number_of(struct aliases *aliases, const char *kind, struct span text)
{
	uint64_t key = map_pair(names_number(&aliases->originals, span_of(kind)),
				names_number(&aliases->originals, text));
	return map_intern(&aliases->by_original, key, aliases->by_original.count);
}

/* Stems are numbered within their length, since there are few short ones to choose from. */
static void replace_stem(struct aliases *aliases, char *name, size_t length)
{
	uint64_t key = map_pair(UINT32_MAX,
				names_number(&aliases->originals, (struct span){ name, length }));
	uint32_t fresh = tally_sum(&aliases->used_by_length, length),
		 number = map_intern(&aliases->by_original, key, fresh);
	tally_add(&aliases->used_by_length, length, number == fresh);
	for (size_t i = length; i--; number /= LETTERS)
		name[i] = (char)('a' + (number + 'x' - 'a') % LETTERS);
}

static size_t stem_length(const char *name)
{
	size_t length = strlen(name);
	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	return length;
}

void aliases_note_task(struct aliases *aliases, int64_t tid, bool in_kernel)
{
	map_claim(&aliases->in_kernel, tid, in_kernel)->value &= in_kernel;
}

/* Anyone can take a kernel thread's name, and a rarer kernel thread may be named by its user. */
static bool is_public(const struct aliases *aliases, int64_t tid, const char *name)
{
	if (tid == 0)
		return text_starts_with(name, "swapper");
	return tid > 0 && map_get(&aliases->in_kernel, tid) == 1 && is_kernel_name(name);
}

const char *alias_of_thread(struct aliases *aliases, int64_t tid, struct span name)
{
	AUTO(free) char *text = span_copy(name);
	bool is_match = aliases->glob && fnmatch(aliases->glob, text, 0) == 0;
	if (!aliases->keeps_names && !is_public(aliases, tid, text))
		replace_stem(aliases, text, stem_length(text));
	if (is_match)
		names_number(&aliases->matches, span_of(text));
	return names_keep(&aliases->texts, span_of(text));
}

const char *alias_of_text(struct aliases *aliases, const char *kind, struct span text)
{
	if (aliases->keeps_names || span_equals(text, ""))
		return names_keep(&aliases->texts, text);
	AUTO(free) char *alias = text_format("%s-%u", kind, number_of(aliases, kind, text) + 1);
	return names_keep(&aliases->texts, span_of(alias));
}

uint64_t alias_of_address(struct aliases *aliases, uint64_t address)
{
	uint64_t number = map_intern(&aliases->by_address, address & ~(uint64_t)WITHIN_A_WORD,
				     aliases->by_address.count);
	return address ? FIRST_LOOSE_ADDRESS + number * (WITHIN_A_WORD + 1) +
				 (address & WITHIN_A_WORD)
		       : 0;
}

void aliases_release(struct aliases *aliases)
{
	names_release(&aliases->matches);
	names_release(&aliases->originals);
	names_release(&aliases->texts);
	map_release(&aliases->by_original);
	map_release(&aliases->by_address);
	map_release(&aliases->in_kernel);
	tally_release(&aliases->used_by_length);
}
