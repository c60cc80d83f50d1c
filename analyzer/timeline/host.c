/* The names of hosts, in labels and in the user's words. */
#include <fnmatch.h>

#include "analyzer/timeline/timeline.h"

char *timeline_name_on(const struct timeline *timeline, uint32_t host, const char *name)
{
	return timeline_is_joined(timeline) && host != NO_INDEX
		       ? text_format("%s:%s", timeline->hosts.items[host].name, name)
		       : text_copy(name);
}

char *timeline_name_in_tier(const struct timeline *timeline, uint32_t host, const char *name)
{
	return timeline_is_joined(timeline) && host != NO_INDEX
		       ? text_format("%s:%s", timeline_tier_of(timeline, host)->name, name)
		       : text_copy(name);
}

const char *timeline_word_for(const struct timeline *timeline, uint32_t host, const char *word)
{
	const char *name = timeline->hosts.items[host].name, *colon = strchr(word, ':');
	if (!name || !colon)
		return NULL;
	AUTO(free) char *glob = span_copy((struct span){ word, colon - word });
	bool is_named = strcmp(glob, name) == 0 ||
			(timeline_is_joined(timeline) &&
			 (strcmp(glob, timeline_tier_of(timeline, host)->name) == 0 ||
			  fnmatch(glob, name, 0) == 0));
	return is_named ? colon + 1 : NULL;
}
