#include "common/section.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <zlib.h>

struct file_header {
	char magic[8];
	uint32_t version;
};

struct section_header {
	uint32_t type, length, checksum;
};

static uint32_t checksum_of(const struct section_header *header, const uint8_t *payload)
{
	uLong sum = crc32(0, (const Bytef *)header, offsetof(struct section_header, checksum));
	return htole32(header->length ? crc32(sum, payload, le32toh(header->length)) : sum);
}

static bool write_at(int fd, const void *data, size_t length, uint64_t offset)
{
	for (size_t done = 0; done < length;) {
		ssize_t wrote = pwrite(fd, (const char *)data + done, length - done,
				       (off_t)(offset + done));
		if (wrote < 0 && errno != EINTR)
			return false;
		done += GREATER(wrote, 0);
	}
	return true;
}

static struct error *append(struct section_writer *writer, const void *head, size_t head_length,
			    const void *body, size_t body_length)
{
	if (write_at(writer->fd, head, head_length, writer->size) &&
	    write_at(writer->fd, body, body_length, writer->size + head_length)) {
		writer->size += head_length + body_length;
		return NULL;
	}
	struct error *err = error_from_errno("cannot write the recording");
	if (ftruncate(writer->fd, (off_t)writer->size) != 0)
		text_append(&err->message, "; its last section is torn");
	return err;
}

struct error *section_write_header(struct section_writer *writer)
{
	struct file_header header = { .version = htole32(FORMAT_VERSION) };
	memcpy(header.magic, FORMAT_MAGIC, sizeof(header.magic));
	return append(writer, &header, sizeof(header), NULL, 0);
}

struct error *section_write(struct section_writer *writer, enum section_type type,
			    byte_vector *fields)
{
	size_t length = fields->count;
	fields->count = 0;
	struct section_header header = { .type = htole32(type), .length = htole32(length) };
	header.checksum = checksum_of(&header, fields->items);
	return append(writer, &header, sizeof(header), fields->items, length);
}

/* Sets *got_out to less than length only at the end of the file. */
static struct error *read_at(int fd, void *data, size_t length, uint64_t offset, size_t *got_out)
{
	size_t done = 0;
	while (done < length) {
		ssize_t got = pread(fd, (char *)data + done, length - done, (off_t)(offset + done));
		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return error_from_errno("byte %" PRIu64, offset + done);
		done += GREATER(got, 0);
	}
	*got_out = done;
	return NULL;
}

static struct error *check_header(struct section_reader *reader)
{
	struct file_header header;
	size_t got = 0;
	TRY(read_at(reader->fd, &header, sizeof(header), 0, &got));
	if (!got)
		return error_new(ERROR_BAD_TRACE, "the file is empty");
	if (got < sizeof(header) || memcmp(header.magic, FORMAT_MAGIC, sizeof(header.magic)) != 0)
		return error_new(ERROR_BAD_TRACE, "byte 0: it does not start like a whywait file");
	uint32_t version = le32toh(header.version);
	if (version < 1 || version > FORMAT_VERSION)
		return error_hint(error_new(ERROR_BAD_TRACE,
					    "it has format version %u; this whywait reads up to %d",
					    version, FORMAT_VERSION),
				  "use a whywait at least as new as the one that recorded it");
	reader->offset = sizeof(header);
	return NULL;
}

struct error *section_reader_open(struct section_reader *reader, int folder_fd, const char *name)
{
	/* O_NONBLOCK keeps a FIFO planted in a stranger's recording from hanging us. */
	*reader = (struct section_reader){
		.fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
	};
	struct stat status;
	if (reader->fd < 0 || fstat(reader->fd, &status) != 0)
		return error_from_errno("cannot open it");
	if (!S_ISREG(status.st_mode))
		return error_new(ERROR_BAD_TRACE, "it is not a regular file");
	return check_header(reader);
}

struct error *section_read(struct section_reader *reader, struct section *section_out)
{
	*section_out = (struct section){ 0 };
	struct section_header header;
	size_t got = 0;
	TRY(read_at(reader->fd, &header, sizeof(header), reader->offset, &got));
	if (got < sizeof(header))
		return NULL;
	size_t length = le32toh(header.length);
	if (!header.type || length > FORMAT_MAX_SECTION_SIZE)
		return error_new(ERROR_BAD_TRACE, "byte %" PRIu64 ": a section header is damaged%s",
				 reader->offset,
				 header.type ? " (it claims more than the limit of 64 MiB)" : "");
	VECTOR_RESERVE(&reader->buffer, length + 1);
	uint8_t *payload = reader->buffer.items;
	TRY(read_at(reader->fd, payload, length, reader->offset + sizeof(header), &got));
	if (got < length)
		return NULL;
	if (header.checksum != checksum_of(&header, payload))
		return error_new(ERROR_BAD_TRACE,
				 "byte %" PRIu64 ": a section is damaged (wrong checksum)",
				 reader->offset);
	reader->offset += sizeof(header) + length;
	*section_out =
		(struct section){ le32toh(header.type), { payload, payload + length, false } };
	return NULL;
}

void section_reader_close(struct section_reader *reader)
{
	if (reader->fd >= 0)
		close(take_fd(&reader->fd));
	free(TAKE(reader->buffer.items));
}
