#include "recorder/drain.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "common/units.h"

/*
 * A thread of high priority makes the scheduler move the program's threads off its CPU, which then
 * idles. So a drain has it only for this long after it was late, or found its buffer filling up.
 */
#define HURRY_NS (5 * SECOND)
#define LATE_NS (40 * MILLISECOND)

enum {
	/* Before Linux 6.1, poll ignores the watermark and our own wake-ups would feed it. */
	REST_MS = 5,
	FILLING_PERCENT = 33,
	THREAD_STACK_BYTES = 256 << 10,
};

struct drain {
	pthread_t thread;
	uint32_t cpu;
	int stop_fd, usual_niceness;
	uint64_t buffer_bytes;
	_Atomic pid_t tid;
	_Atomic int64_t due_ns;           /* When it should next show life; 0 until it runs. */
	_Atomic int64_t hurried_until_ns; /* Or 0. */

	pthread_mutex_t lock; /* Of is_reading. While that is set, all below is the thread's. */
	bool is_reading;
	struct buffer *buffer;
	struct section_writer file;
	struct budget *budget;
	uint64_t grace_used;
	bool out_of_room;
	struct error *failure;
	byte_vector fields;
};

static void hurry(struct drain *drain, int64_t now_ns)
{
	drain->hurried_until_ns = now_ns + HURRY_NS;
	setpriority(PRIO_PROCESS, drain->tid, LESSER(HURRIED_NICENESS, drain->usual_niceness));
}

void drain_hurry_if_late(struct drain *drain, int64_t now_ns)
{
	int64_t due_ns = drain->due_ns;
	if (due_ns && now_ns > due_ns + LATE_NS)
		hurry(drain, now_ns);
}

static void calm_down_if_due(struct drain *drain, int64_t now_ns)
{
	int64_t until_ns = drain->hurried_until_ns;
	if (until_ns && now_ns > until_ns) {
		drain->hurried_until_ns = 0;
		setpriority(PRIO_PROCESS, drain->tid, drain->usual_niceness);
	}
}

static struct error *save(struct drain *drain)
{
	drain->out_of_room =
		!budget_spend(drain->budget, drain->fields.count + FORMAT_SECTION_HEADER_SIZE,
			      &drain->grace_used);
	return drain->out_of_room
		       ? NULL
		       : section_write(&drain->file, drain->buffer->section, &drain->fields);
}

/* Saves every event before until_ns. */
static struct error *catch_up(struct drain *drain, int64_t until_ns)
{
	struct turn turn = { until_ns, .ends_file = !drain->is_reading };
	while (!turn.is_done && !drain->out_of_room) {
		TRY(drain->buffer->pack(drain->buffer, &turn, &drain->fields));
		TRY(save(drain));
		if (drain->tid && turn.bytes > drain->buffer_bytes * FILLING_PERCENT / 100)
			hurry(drain, until_ns);
	}
	return NULL;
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
static bool await_events(const struct drain *drain)
{
	struct pollfd watched[] = { { drain->stop_fd, POLLIN, 0 },
				    { drain->buffer->fd, POLLIN, 0 } };
	int rest_ms = GREATER(drain->buffer->interval_ms - REST_MS, 0);
	if (drain->buffer->fd < 0)
		poll(watched, 1, REST_MS + rest_ms);
	else if (poll(watched, 1, REST_MS) <= 0)
		poll(watched, 2, rest_ms);
	/* Without a buffer, poll fails at once. */
	if (watched[1].revents & ~POLLIN)
		poll(watched, 1, rest_ms);
	return !watched[0].revents;
}

static void *run(void *argument)
{
	struct drain *drain = argument;
	drain->tid = gettid();
	for (;;) {
		drain->due_ns = monotonic_ns() + drain->buffer->interval_ms * MILLISECOND;
		if (!await_events(drain))
			return NULL;
		pthread_mutex_lock(&drain->lock);
		int64_t now_ns = monotonic_ns();
		drain->due_ns = LESSER(drain->due_ns, now_ns);
		calm_down_if_due(drain, now_ns);
		if (drain->is_reading)
			catch_up_or_fail(drain, now_ns);
		pthread_mutex_unlock(&drain->lock);
	}
}

static void drain_free(struct drain *drain)
{
	if (drain->buffer)
		drain->buffer->close(drain->buffer);
	close_on_exit(&drain->stop_fd);
	close_on_exit(&drain->file.fd);
	error_free(drain->failure);
	free(drain->fields.items);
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

struct error *drain_start(struct source *source, uint32_t cpu, struct trail *trail,
			  struct drain **drain_out)
{
	AUTO(drain_free) struct drain *drain = NEW(struct drain);
	*drain = (struct drain){
		.cpu = cpu,
		.stop_fd = eventfd(0, EFD_CLOEXEC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.file.fd = -1,
		.usual_niceness = getpriority(PRIO_PROCESS, gettid()),
		.buffer_bytes = source->layout.buffer_bytes,
	};
	if (drain->stop_fd < 0)
		return error_from_errno("cannot make an eventfd");
	TRY(source->open_buffer(source, cpu, &drain->buffer));
	drain->buffer->trail = trail;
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
	TRY(drain->buffer->pack_seam(drain->buffer, &drain->fields));
	TRY(save(drain));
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

struct buffer_counts drain_counts(const struct drain *drain)
{
	return drain->buffer->counts(drain->buffer);
}
