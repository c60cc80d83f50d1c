#include "common/thread_name.h"

#include <fnmatch.h>

#include "common/text.h"

/* Past the part of a glob that stands for one byte. A ']' that comes first in a set is a member. */
static const char *skip_one(const char *glob)
{
	if (*glob == '\\' && glob[1])
		return glob + 2;
	if (*glob != '[')
		return glob + 1;
	const char *first = glob + 1 + (glob[1] == '!' || glob[1] == '^');
	for (const char *at = first; *at; at++) {
		if (*at == ']' && at > first)
			return at + 1;
		if (text_starts_with(at, "[:") && strstr(at, ":]"))
			at = strstr(at, ":]") + 1;
	}
	return glob + 1;
}

/* After a '*' there is no telling where the cut falls, and "*worker" must not match every name. */
char *thread_name_cut_glob(const char *glob)
{
	const char *end = glob;
	int kept = 0;
	for (; kept < THREAD_NAME_BYTES && *end && *end != '*'; kept++)
		end = skip_one(end);
	return kept == THREAD_NAME_BYTES && *end ? text_format("%.*s*", (int)(end - glob), glob)
						 : text_copy(glob);
}

bool thread_name_matches(const char *glob, const char *name)
{
	if (fnmatch(glob, name, 0) == 0)
		return true;
	/* A runtime has given the whole name, and the glob may be for the kernel's part. */
	if (strlen(name) > THREAD_NAME_BYTES) {
		AUTO(free) char *kept = span_copy((struct span){ name, THREAD_NAME_BYTES });
		return fnmatch(glob, kept, 0) == 0;
	}
	AUTO(free)
	char *cut = strlen(name) == THREAD_NAME_BYTES ? thread_name_cut_glob(glob) : NULL;
	return cut && fnmatch(cut, name, 0) == 0;
}
