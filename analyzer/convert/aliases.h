/* Stand-ins for names and addresses. The same original always gets the same one. */
#pragma once

#include "common/names.h"
#include "common/tally.h"

/* All other kernel threads are its children. */
enum {
	KTHREADD_TID = 2
};

/* Set keeps_names, and glob if there is one. The rest starts as zero. */
struct aliases {
	bool keeps_names;
	const char *glob;
	struct names matches; /* The stand-ins of the threads whose names match the glob. */
	struct names originals, texts;
	struct map by_original, by_address;
	struct map in_kernel; /* By tid: 1 if every task that had it was a kernel thread. */
	struct tally used_by_length;
};

/* Tell of every task that is known, before asking for any thread's stand-in. */
void aliases_note_task(struct aliases *aliases, int64_t tid, bool in_kernel);

/* All texts are borrowed until the aliases are released. */
/*
 * As long as the name, so that it fits in its place, and with the same trailing index. Only the
 * kernel's own common threads keep their names. tid is -1 if it is not known.
 */
const char *alias_of_thread(struct aliases *aliases, int64_t tid, struct span name);
/* Such as "file-12", for that kind. */
const char *alias_of_text(struct aliases *aliases, const char *kind, struct span text);
/* For an address that lies in no mapping. Its lowest three bits stay, and so does 0. */
uint64_t alias_of_address(struct aliases *aliases, uint64_t address);
void aliases_release(struct aliases *aliases);
