#include "recorder/tracefs/pages.h"

#include <errno.h>

#include "recorder/packer.h"
#include "recorder/tracefs/signs.h"

enum {
	CHUNK_BYTES = 128 << 10,
	COMPRESSION_LEVEL = 1,
	/* A recorder that is killed loses no more than this. */
	SAVE_INTERVAL_MS = 200,
};

struct pages {
	struct buffer buffer;
	struct instance *instance;
	uint32_t cpu;
	size_t page_size, capacity;
	uint8_t *chunk;
	byte_vector seam; /* Pages already saved that may reach into the next file's time. */
	struct packer packer;
	struct sign_reader *signs;
};

/* Of the pages that start before the seam, only the last can reach across it. */
static void keep_for_next_file(struct pages *pages, const uint8_t *page, bool starts_before_seam)
{
	if (starts_before_seam)
		pages->seam.count = 0;
	VECTOR_RESERVE(&pages->seam, pages->page_size);
	memcpy(pages->seam.items + pages->seam.count, page, pages->page_size);
	pages->seam.count += pages->page_size;
}

/* A page starts with the time of its first event, so we can stop without chasing a busy writer. */
static struct error *pack(struct buffer *buffer, struct turn *turn, byte_vector *fields)
{
	struct pages *pages = (struct pages *)buffer;
	int64_t page_ns = 0;
	size_t filled = 0;
	while (!turn->is_done && filled < pages->capacity) {
		uint8_t *page = pages->chunk + filled;
		ssize_t got = read(buffer->fd, page, pages->page_size);
		/* A CPU that has not been online yet has no buffer. */
		turn->is_done = got == 0 || (got < 0 && (errno == EAGAIN || errno == ENODEV));
		if (turn->is_done)
			break;
		if (got < 0)
			return error_from_errno("cannot read the kernel's buffer");
		memset(page + got, 0, pages->page_size - got);
		memcpy(&page_ns, page, sizeof(page_ns));
		turn->is_done = page_ns >= turn->until_ns;
		if (turn->ends_file)
			keep_for_next_file(pages, page, !turn->is_done);
		if (buffer->trail)
			sign_reader_add_page(pages->signs, page, buffer->trail);
		filled += pages->page_size;
	}
	turn->bytes += filled;
	int64_t complete_ns = turn->is_done ? turn->until_ns : page_ns;
	if (buffer->trail)
		trail_publish(buffer->trail, complete_ns);
	fields_put_number(fields, complete_ns);
	return packer_put(&pages->packer, pages->chunk, filled, fields);
}

static struct error *pack_seam(struct buffer *buffer, byte_vector *fields)
{
	struct pages *pages = (struct pages *)buffer;
	size_t size = pages->seam.count;
	pages->seam.count = 0;
	fields_put_number(fields, 0);
	return packer_put(&pages->packer, pages->seam.items, size, fields);
}

static struct buffer_counts counts(const struct buffer *buffer)
{
	const struct pages *pages = (const struct pages *)buffer;
	return instance_counts(pages->instance, pages->cpu);
}

static void close_pages(struct buffer *buffer)
{
	struct pages *pages = (struct pages *)buffer;
	close(buffer->fd);
	packer_release(&pages->packer);
	sign_reader_free(pages->signs);
	free(pages->seam.items);
	free(pages->chunk);
	free(pages);
}

struct error *pages_open(const struct source *source, struct instance *instance, uint32_t cpu,
			 struct buffer **buffer_out)
{
	size_t page_size = source->layout.page_size;
	int fd = -1;
	TRY(instance_open_buffer(instance, cpu, &fd));
	size_t capacity = GREATER(CHUNK_BYTES / page_size, 1) * page_size;
	struct pages *pages = NEW(struct pages);
	pages->packer.level = COMPRESSION_LEVEL;
	*pages = (struct pages){
		{ fd, SAVE_INTERVAL_MS, SECTION_PAGES, pack, pack_seam, counts,
		  .close = close_pages },
		instance,
		cpu,
		page_size,
		capacity,
		.chunk = NEW_ARRAY(uint8_t, capacity),
		.signs = sign_reader_new(source),
	};
	*buffer_out = &pages->buffer;
	return NULL;
}
