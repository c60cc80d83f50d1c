#include "analyzer/convert/recording_scrub.h"

#include <inttypes.h>
#include <sys/random.h>

enum {
	NUMBERS_OF_A_TASK = 6
};

static void copy_number(struct fields *from, byte_vector *to)
{
	fields_put_number(to, fields_number(from));
}

static void scrub_tasks(struct recording_scrubber *scrubber, struct fields *from)
{
	while (fields_remain(from)) {
		uint64_t tid = fields_number(from);
		fields_put_number(&scrubber->fields, tid);
		for (int i = 1; i < NUMBERS_OF_A_TASK; i++)
			copy_number(from, &scrubber->fields);
		fields_put_text(&scrubber->fields, alias_of_thread(&scrubber->aliases, (int32_t)tid,
								   fields_bytes(from)));
	}
}

static void mend_end(struct recording_scrubber *scrubber, struct fields *from)
{
	copy_number(from, &scrubber->fields);
	copy_number(from, &scrubber->fields);
	for (size_t i = 0; i < scrubber->recording->cpus.count; i++) {
		fields_number(from);
		fields_put_number(&scrubber->fields, scrubber->file_sizes[i]);
		copy_number(from, &scrubber->fields);
	}
}

/* Numbered boot ids would make two machines that were scrubbed apart look like one. */
static void scrub_host(struct recording_scrubber *scrubber, struct fields *from)
{
	fields_put_text(&scrubber->fields,
			alias_of_text(&scrubber->aliases, "machine", fields_bytes(from)));
	struct span boot_id = fields_bytes(from);
	uint64_t random[2];
	AUTO(free) char *alias = NULL;
	if (scrubber->aliases.keeps_names)
		alias = span_copy(boot_id);
	else if (boot_id.length && getrandom(random, sizeof(random), 0) == sizeof(random))
		alias = text_format("%016" PRIx64 "%016" PRIx64, random[0], random[1]);
	fields_put_text(&scrubber->fields, alias ?: "");
}

/* A section that this version does not know may hold anything, and is left out. */
static struct error *scrub_section(struct recording_scrubber *scrubber, struct section *section)
{
	struct fields *from = &section->fields;
	if (section->type == SECTION_TASKS) {
		scrub_tasks(scrubber, from);
	} else if (section->type == SECTION_END) {
		mend_end(scrubber, from);
	} else if (section->type == SECTION_HOST) {
		scrub_host(scrubber, from);
	} else if (section->type == SECTION_TARGET) {
		copy_number(from, &scrubber->fields);
		fields_put_text(&scrubber->fields,
				alias_of_text(&scrubber->aliases, "target", fields_bytes(from)));
	} else if (section->type < SECTION_END || section->type == SECTION_STEAL ||
		   section->type == SECTION_SOURCE || section->type == SECTION_DROPPED) {
		while (fields_remain(from))
			VECTOR_PUSH(&scrubber->fields, *from->at++);
	} else {
		return NULL;
	}
	return section_write(&scrubber->file, section->type, &scrubber->fields);
}

struct error *scrub_meta(struct recording_scrubber *scrubber)
{
	SCOPED(section_reader_close) struct section_reader reader;
	TRY(section_reader_open(&reader, scrubber->recording->folder_fd, FORMAT_META_FILE));
	TRY(scrubber_begin_file(scrubber, FORMAT_META_FILE));
	for (struct section section = { .type = SECTION_MACHINE }; section.type;) {
		TRY(section_read(&reader, &section));
		if (section.type)
			TRY(scrub_section(scrubber, &section));
	}
	VECTOR_EACH(name, &scrubber->recording->target_names)
		fields_put_text(&scrubber->fields,
				alias_of_thread(&scrubber->aliases, -1, span_of(*name)));
	VECTOR_EACH(name, &scrubber->aliases.matches.texts)
		fields_put_text(&scrubber->fields, *name);
	return section_write(&scrubber->file, SECTION_TARGET_NAMES, &scrubber->fields);
}
