#include "recorder/drain.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <zstd.h>

#include "common/units.h"

enum {
	CHUNK_BYTES = 128 << 10,
	/* A recorder that is killed loses no more than this. */
	SAVE_INTERVAL_MS = 200,
	/* Before Linux 6.1, poll ignores the watermark and our own wake-ups would feed it. */
	REST_MS = 5,

	MOST_SEAM_PAGES = 2,
	THREAD_STACK_BYTES = 256 << 10,
};

struct drain {
	pthread_t thread;
	uint32_t cpu;
	int buffer_fd, stop_fd;

	pthread_mutex_t lock; /* Of is_reading. While that is set, all below is the thread's. */
	bool is_reading;
	struct section_writer file;
	struct budget *budget;
	uint64_t grace_used;
	bool out_of_room;
	struct error *failure;

	byte_vector seam; /* Pages already saved that may reach into the next file's time. */
	size_t page_size, capacity, filled;
	uint8_t *pages, *packed;
	ZSTD_CCtx *compressor;
	byte_vector fields;
};

/* Writes the pages in hand, with the promise that the file holds all before complete_ns. */
static struct error *save(struct drain *drain, int64_t complete_ns)
{
	size_t packed = 0;
	if (drain->filled)
		packed = ZSTD_compressCCtx(drain->compressor, drain->packed,
					   ZSTD_compressBound(drain->capacity), drain->pages,
					   drain->filled, 1);
	if (ZSTD_isError(packed))
		return error_new(ERROR_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(packed));
	fields_put_number(&drain->fields, complete_ns);
	fields_put_number(&drain->fields, drain->filled);
	fields_put_bytes(&drain->fields, drain->packed, packed);
	drain->filled = 0;
	drain->out_of_room =
		!budget_spend(drain->budget, drain->fields.count + FORMAT_SECTION_HEADER_SIZE,
			      &drain->grace_used);
	return drain->out_of_room ? NULL
				  : section_write(&drain->file, SECTION_PAGES, &drain->fields);
}

/* Of the pages that start before the seam, only the last can reach across it. */
static void keep_for_next_file(struct drain *drain, const uint8_t *page, bool starts_before_seam)
{
	if (starts_before_seam)
		drain->seam.count = 0;
	VECTOR_RESERVE(&drain->seam, drain->page_size);
	memcpy(drain->seam.items + drain->seam.count, page, drain->page_size);
	drain->seam.count += drain->page_size;
}

/*
 * Saves every event before until_ns. A page starts with the time of its first
 * event, which is how we know to stop without chasing a busy writer.
 */
static struct error *catch_up(struct drain *drain, int64_t until_ns)
{
	int64_t page_ns = 0;
	while (page_ns < until_ns && !drain->out_of_room) {
		uint8_t *page = drain->pages + drain->filled;
		ssize_t got = read(drain->buffer_fd, page, drain->page_size);
		/* A CPU that has not been online yet has no buffer. */
		if (got == 0 || (got < 0 && (errno == EAGAIN || errno == ENODEV)))
			break;
		if (got < 0)
			return error_from_errno("cannot read the kernel's buffer");
		memset(page + got, 0, drain->page_size - got);
		memcpy(&page_ns, page, sizeof(page_ns));
		if (!drain->is_reading)
			keep_for_next_file(drain, page, page_ns < until_ns);
		drain->filled += drain->page_size;
		if (drain->filled == drain->capacity)
			TRY(save(drain, page_ns));
	}
	return drain->out_of_room ? NULL : save(drain, until_ns);
}

static void catch_up_or_fail(struct drain *drain, int64_t until_ns)
{
	if (drain->failure || drain->out_of_room)
		return;
	drain->failure = catch_up(drain, until_ns);
	if (drain->failure)
		budget_fail(drain->budget, drain->failure);
}

/* Returns false when it is time to stop. */
static bool await_pages(const struct drain *drain)
{
	struct pollfd watched[] = { { drain->stop_fd, POLLIN, 0 },
				    { drain->buffer_fd, POLLIN, 0 } };
	if (poll(watched, 1, REST_MS) <= 0)
		poll(watched, 2, SAVE_INTERVAL_MS - REST_MS);
	/* Without a buffer, poll fails at once. */
	if (watched[1].revents & ~POLLIN)
		poll(watched, 1, SAVE_INTERVAL_MS - REST_MS);
	return !watched[0].revents;
}

static void *run(void *argument)
{
	struct drain *drain = argument;
	setpriority(PRIO_PROCESS, gettid(), DRAIN_NICENESS);
	while (await_pages(drain)) {
		pthread_mutex_lock(&drain->lock);
		if (drain->is_reading)
			catch_up_or_fail(drain, monotonic_ns());
		pthread_mutex_unlock(&drain->lock);
	}
	return NULL;
}

static void drain_free(struct drain *drain)
{
	close_on_exit(&drain->buffer_fd);
	close_on_exit(&drain->stop_fd);
	close_on_exit(&drain->file.fd);
	error_free(drain->failure);
	free(drain->seam.items);
	ZSTD_freeCCtx(drain->compressor);
	free(drain->fields.items);
	free(drain->packed);
	free(drain->pages);
	free(drain);
}
DEFINE_AUTO(struct drain, drain_free)

static struct error *start_thread(struct drain *drain)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	errno = pthread_create(&drain->thread, &attributes, run, drain);
	struct error *err = errno ? error_from_errno("cannot start a thread") : NULL;
	pthread_attr_destroy(&attributes);
	return err;
}

struct error *drain_start(struct instance *instance, uint32_t cpu, struct drain **drain_out)
{
	size_t page_size = instance_layout(instance)->page_size;
	size_t capacity = GREATER(CHUNK_BYTES / page_size, MOST_SEAM_PAGES + 1) * page_size;
	AUTO(drain_free) struct drain *drain = NEW(struct drain);
	*drain = (struct drain){
		.cpu = cpu,
		.buffer_fd = -1,
		.stop_fd = eventfd(0, EFD_CLOEXEC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.file.fd = -1,
		.page_size = page_size,
		.capacity = capacity,
		.pages = NEW_ARRAY(uint8_t, capacity),
		.packed = NEW_ARRAY(uint8_t, ZSTD_compressBound(capacity)),
		.compressor = memory_require(ZSTD_createCCtx()),
	};
	if (drain->stop_fd < 0)
		return error_from_errno("cannot make an eventfd");
	TRY(instance_open_buffer(instance, cpu, &drain->buffer_fd));
	TRY(start_thread(drain));
	*drain_out = TAKE(drain);
	return NULL;
}

void drain_stop(struct drain *drain)
{
	eventfd_write(drain->stop_fd, 1);
	pthread_join(drain->thread, NULL);
	drain_free(drain);
}

static void set_reading(struct drain *drain, bool is_reading)
{
	pthread_mutex_lock(&drain->lock);
	drain->is_reading = is_reading;
	pthread_mutex_unlock(&drain->lock);
}

struct error *drain_open_file(struct drain *drain, const struct folder *folder,
			      struct budget *budget)
{
	AUTO(free) char *name = text_format(FORMAT_CPU_FILE, drain->cpu);
	TRY(folder_add_file(folder, name, &drain->file));
	drain->budget = budget;
	drain->grace_used = 0;
	drain->out_of_room = false;
	drain->fields.count = 0;
	drain->filled = drain->seam.count;
	if (drain->filled)
		memcpy(drain->pages, drain->seam.items, drain->filled);
	drain->seam.count = 0;
	TRY(save(drain, 0));
	set_reading(drain, true);
	return NULL;
}

void drain_flush(struct drain *drain)
{
	pthread_mutex_lock(&drain->lock);
	catch_up_or_fail(drain, monotonic_ns());
	pthread_mutex_unlock(&drain->lock);
}

void drain_hold(struct drain *drain)
{
	set_reading(drain, false);
}

struct error *drain_finish_file(struct drain *drain, int64_t end_ns, uint64_t *file_size_out)
{
	catch_up_or_fail(drain, end_ns);
	struct error *err = TAKE(drain->failure);
	if (close(take_fd(&drain->file.fd)) != 0 && !err) {
		err = error_from_errno("cannot write the recording");
		budget_fail(drain->budget, err);
	}
	*file_size_out = drain->file.size;
	return err ? error_wrap(err, "CPU %u", drain->cpu) : NULL;
}
