#include "recorder/tracefs/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <tracefs.h>

#include "common/files.h"
#include "common/format.h"
#include "common/text.h"
#include "common/units.h"
#include "recorder/signals.h"
#include "recorder/tasks.h"

/* Followed by the owner's pid and start time, which tell a live instance from a stale one. */
#define NAME_PREFIX "whywait-"

struct instance {
	struct tracefs_instance *handle;
	char *path;
	int dead_mans_handle; /* The kernel stops tracing when this closes. */
};

static bool is_stale(const char *name)
{
	if (!text_starts_with(name, NAME_PREFIX))
		return false;
	char *end;
	long pid = strtol(name + strlen(NAME_PREFIX), &end, 10);
	if (pid <= 0 || *end != '-')
		return false;
	uint64_t start_ticks = strtoull(end + 1, &end, 10);
	return !*end && !process_is_alive((int32_t)pid, start_ticks);
}

static void remove_stale_instances(const char *root)
{
	AUTO(free) char *path = text_format("%s/instances", root);
	AUTO(closedir) DIR *folder = opendir(path);
	for (const char *name; (name = folder_next(folder));)
		if (is_stale(name) && unlinkat(dirfd(folder), name, AT_REMOVEDIR) == 0)
			say("removed the stale tracing instance %s", name);
}

static struct error *explain_refusal(struct error *err)
{
	if (geteuid() != 0)
		return error_hint(err, "recording needs root: run the same command with sudo");
	if (err->code == ENODEV || err->code == ENOENT)
		return error_hint(err, "the kernel needs CONFIG_FTRACE and CONFIG_EVENT_TRACING");
	return error_hint(err, "root is confined here (a container, or kernel lockdown): "
			       "record on the host, or grant CAP_SYS_ADMIN");
}

static struct error *create(struct instance *instance)
{
	errno = ENODEV;
	const char *root = tracefs_tracing_dir();
	if (!root) {
		errno = geteuid() == 0 ? errno : EPERM;
		return explain_refusal(error_from_errno("cannot mount tracefs"));
	}
	remove_stale_instances(root);

	struct task self = { 0 };
	task_read(getpid(), getpid(), &self);
	AUTO(free) char *name = text_format(NAME_PREFIX "%d-%" PRIu64, getpid(), self.start_ticks);
	instance->path = text_format("%s/instances/%s", root, name);
	signals_remove_on_crash(instance->path);
	/* libtracefs leaks when it is refused. */
	AUTO(free) char *instances = text_format("%s/instances", root);
	if (faccessat(AT_FDCWD, instances, W_OK, AT_EACCESS) == 0)
		instance->handle = tracefs_instance_create(name);
	if (!instance->handle)
		return explain_refusal(
			error_from_errno("cannot make a tracing instance in %s", root));
	return NULL;
}

static struct error *set(struct instance *instance, const char *file, const char *value)
{
	if (tracefs_instance_file_write(instance->handle, file, value) < 0)
		return error_from_errno("cannot write '%s' to the tracing file %s", value, file);
	return NULL;
}

/* For settings that older kernels lack, and that only cost a little when they do. */
static void prefer(struct instance *instance, const char *file, const char *value)
{
	error_free(set(instance, file, value));
}

static struct error *open_file(struct instance *instance, const char *file, int flags, int *fd_out)
{
	*fd_out = tracefs_instance_file_open(instance->handle, file, flags | O_CLOEXEC);
	return *fd_out < 0 ? error_from_errno("cannot open the tracing file %s", file) : NULL;
}

static struct error *find_page_layout(struct instance *instance, struct buffer_layout *layout)
{
	int size = 0;
	AUTO(free)
	char *header = tracefs_instance_file_read(instance->handle, "events/header_page", &size);
	if (!header)
		return error_from_errno("cannot read the tracing file events/header_page");
	struct tep_handle *parser = memory_require(tep_alloc());
	tep_parse_header_page(parser, header, size, sizeof(long));
	layout->long_size = tep_get_header_page_size(parser);
	tep_free(parser);

	long long page_kib = 0;
	if (tracefs_instance_file_read_number(instance->handle, "buffer_subbuf_size_kb", &page_kib))
		page_kib = 0;
	layout->page_size = page_kib ? page_kib * KIB : (uint64_t)getpagesize();
	return NULL;
}

static struct error *size_buffers(struct instance *instance, uint64_t bytes)
{
	AUTO(free) char *kib = text_format("%" PRIu64, bytes / KIB);
	struct error *err = set(instance, "buffer_size_kb", kib);
	return err ? error_hint(err, "try a smaller --buffer-size") : NULL;
}

static struct error *configure(struct instance *instance, struct buffer_layout *layout)
{
	TRY(instance_set_tracing(instance, false));
	TRY(set(instance, "options/disable_on_free", "1"));
	TRY(open_file(instance, "free_buffer", O_WRONLY, &instance->dead_mans_handle));
	/* Only overwriting marks the place of a loss in the pages themselves. */
	TRY(set(instance, "options/overwrite", "1"));
	/* The default clock may disagree between CPUs, and user space cannot read it. */
	TRY(set(instance, "trace_clock", "mono"));
	/* An instance inherits the global options. */
	prefer(instance, "options/stacktrace", "0");
	prefer(instance, "options/userstacktrace", "0");
	prefer(instance, "buffer_percent", "20");
	TRY(find_page_layout(instance, layout));
	return size_buffers(instance, layout->buffer_bytes);
}

struct error *instance_open(struct buffer_layout *layout, struct instance **instance_out)
{
	AUTO(instance_close) struct instance *instance = NEW(struct instance);
	instance->dead_mans_handle = -1;
	TRY(create(instance));
	TRY(configure(instance, layout));
	*instance_out = TAKE(instance);
	return NULL;
}

static void remove_instance(struct instance *instance)
{
	/* Someone who only looks at one of its files keeps an instance busy for a moment. */
	for (int tries = 0; tries < 100; tries++) {
		if (tracefs_instance_destroy(instance->handle) == 0 || errno == ENOENT)
			return;
		usleep(20000);
	}
	say("warning: cannot remove %s: %s; the next recording will", instance->path,
	    strerror(errno));
}

void instance_close(struct instance *instance)
{
	if (!instance)
		return;
	close_on_exit(&instance->dead_mans_handle);
	if (instance->handle) {
		remove_instance(instance);
		tracefs_instance_free(instance->handle);
	}
	signals_remove_on_crash(NULL);
	free(instance->path);
	free(instance);
}

char *instance_event_format(struct instance *instance, const struct probe *probe)
{
	return tracefs_event_file_read(instance->handle, probe->system, probe->name, "format",
				       NULL);
}

struct error *instance_enable(struct instance *instance, const struct probe *probe)
{
	AUTO(free) char *filter = text_format("events/%s/%s/filter", probe->system, probe->name);
	AUTO(free) char *enable = text_format("events/%s/%s/enable", probe->system, probe->name);
	if (!tracefs_file_exists(instance->handle, enable))
		return error_new(ERROR_SYSTEM, "this kernel lacks the event %s:%s", probe->system,
				 probe->name);
	if (probe->filter)
		TRY(set(instance, filter, probe->filter));
	return set(instance, enable, "1");
}

struct error *instance_set_tracing(struct instance *instance, bool on)
{
	return set(instance, "tracing_on", on ? "1" : "0");
}

struct error *instance_open_buffer(struct instance *instance, uint32_t cpu, int *fd_out)
{
	AUTO(free) char *file = text_format("per_cpu/cpu%u/trace_pipe_raw", cpu);
	return open_file(instance, file, O_RDONLY | O_NONBLOCK, fd_out);
}

static uint64_t statistic(const char *text, const char *label)
{
	const char *at = text ? strstr(text, label) : NULL;
	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

struct buffer_counts instance_counts(struct instance *instance, uint32_t cpu)
{
	AUTO(free) char *text = file_text("%s/per_cpu/cpu%u/stats", instance->path, cpu);
	return (struct buffer_counts){
		.saved = statistic(text, "\nread events:"),
		.lost = statistic(text, "\noverrun:") + statistic(text, "\ncommit overrun:") +
			statistic(text, "\ndropped events:"),
	};
}
