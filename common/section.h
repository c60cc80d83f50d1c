/* Every file of a recording is a header and a series of typed, checksummed sections. */
#pragma once

#include "common/fields.h"
#include "common/format.h"

struct section_writer {
	int fd;
	uint64_t size; /* Of the file so far. */
};

struct error *section_write_header(struct section_writer *writer) MUST_CHECK;
/* Writes the whole section or, on failure, none of it. Empties fields either way. */
struct error *section_write(struct section_writer *writer, enum section_type type,
			    byte_vector *fields) MUST_CHECK;

struct section_reader {
	int fd;
	uint64_t offset; /* Of the next section, or of the fault after an error. */
	byte_vector buffer;
};

struct section {
	uint32_t type;        /* 0 at the end of the file, even if that is within a section. */
	struct fields fields; /* Borrowed until the next read. */
};

/* Opens name in the folder and checks its header. Close the reader even on failure. */
struct error *section_reader_open(struct section_reader *reader, int folder_fd, const char *name)
	MUST_CHECK;
struct error *section_read(struct section_reader *reader, struct section *section_out) MUST_CHECK;
void section_reader_close(struct section_reader *reader);
