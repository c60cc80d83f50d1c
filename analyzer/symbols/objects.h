/* Finds the files behind a recording's objects, and never a file that has changed since. */
#pragma once

#include <elfutils/libdw.h>

#include "analyzer/formats/samples_file.h"
#include "analyzer/symbols/fetch.h"
#include "analyzer/symbols/symbol_table.h"
#include "common/options.h"

/* A file that is looked for at most once. */
struct sought_file {
	struct binary *binary;
	bool was_sought;
	bool in_recording;
};

struct object {
	const struct recorded_object *recorded;
	const struct objects *owner;
	uint32_t number;
	/* A file can be listed many times, as it is by each part of a ring. The first stands for
	 * all. */
	uint32_t first_duplicate;
	uint32_t next_duplicate; /* Or NO_INDEX. */
	const char *name;        /* Without its folder. */
	bool is_runtime;
	bool is_relevant; /* See relevance.h. Only then are its files fetched. */
	bool has_changed; /* Its path now holds something else. */
	int open_errno;   /* Why its path could not be opened. */

	/* All of these are filled on first use. */
	struct sought_file code, debug;
	struct binary *mini_debug;
	symbol_table functions, globals;
	Dwarf_CFI *eh_frame, *debug_frame;
	Dwarf *dwarf;
	bool has_functions, has_globals, tried_mini_debug, tried_eh_frame, tried_debug_frame,
		tried_dwarf;
};

struct objects {
	VECTOR(struct object) all; /* Numbered as in the samples file. */
	int recording_fd;
	const word_vector *folders;
	struct map relevant_pids;
	struct fetcher *fetcher; /* Owned; or NULL. */
};

void objects_init(struct objects *objects, const struct samples_file *file, int recording_fd,
		  const word_vector *folders);
void objects_release(struct objects *objects);
/* The one object for the file that a mapping's number names. NULL for anonymous code. */
struct object *objects_find(const struct objects *objects, uint32_t number);

/* Each of these gives NULL if there is none. */
const struct binary *object_binary(struct object *object);
const struct binary *object_debug_file(struct object *object);
Dwarf *object_dwarf(struct object *object);
/* The unwinding rules at an address; the caller frees them. */
Dwarf_Frame *object_frame(struct object *object, uint64_t address);
const struct symbol *object_function(struct object *object, uint64_t address);
const struct symbol *object_global(struct object *object, uint64_t address);

/* From a place in the file to the linker's address. False without the binary. */
bool object_address(struct object *object, uint64_t offset, uint64_t *address_out);
/* Why object_binary found nothing, as the rest of a sentence. The caller frees it. */
char *object_trouble(const struct object *object);
/* Whether a file of this name is the C or C++ library, the loader or the vDSO. */
bool object_name_is_runtime(const char *name);
