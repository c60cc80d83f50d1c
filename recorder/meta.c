#include "recorder/meta.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "common/files.h"
#include "common/units.h"
#include "recorder/devices.h"

enum {
	TASK_SECTION_BYTES = 256 << 10,
	SPARE_BYTES = 16 << 10
};

static struct error *flush(struct meta *meta, enum section_type type)
{
	atomic_fetch_add(&meta->budget->used_bytes,
			 meta->fields.count + FORMAT_SECTION_HEADER_SIZE);
	return section_write(&meta->file, type, &meta->fields);
}

static struct error *add_host(struct meta *meta, const char *name)
{
	AUTO(free) char *boot_id = file_text("/proc/sys/kernel/random/boot_id");
	fields_put_text(&meta->fields, name);
	fields_put_bytes(&meta->fields, boot_id ?: "", boot_id ? strcspn(boot_id, "\n") : 0);
	return flush(meta, SECTION_HOST);
}

struct error *meta_open(struct meta *meta, const struct folder *folder, struct budget *budget,
			const struct buffer_layout *layout)
{
	meta->budget = budget;
	TRY(folder_add_file(folder, FORMAT_META_FILE, &meta->file));
	struct utsname system = { 0 };
	uname(&system);
	byte_vector *fields = &meta->fields;
	fields_put_text(fields, WHYWAIT_VERSION);
	fields_put_text(fields, system.release);
	fields_put_text(fields, system.machine);
	fields_put_number(fields, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	fields_put_number(fields, layout->long_size);
	fields_put_number(fields, layout->page_size);
	fields_put_number(fields, layout->buffer_bytes);
	fields_put_number(fields, getpid());
	fields_put_number(fields, layout->cpus.count);
	VECTOR_EACH(cpu, &layout->cpus)
		fields_put_number(fields, *cpu);
	fields_put_number(fields, layout->online.count);
	TRY(flush(meta, SECTION_MACHINE));
	return add_host(meta, system.nodename);
}

void meta_close(struct meta *meta)
{
	close_on_exit(&meta->file.fd);
	free(meta->fields.items);
}

static struct error *add_event_format(struct meta *meta, const char *system, const char *format)
{
	/* The print format can be ten times the size of the fields, and is never used. */
	const char *end = strstr(format, "print fmt:");
	fields_put_text(&meta->fields, system);
	fields_put_bytes(&meta->fields, format, end ? (size_t)(end - format) : strlen(format));
	return flush(meta, SECTION_EVENT_FORMAT);
}

struct error *meta_add_warning(struct meta *meta, const char *code, const char *message)
{
	fields_put_text(&meta->fields, code);
	fields_put_text(&meta->fields, message);
	return flush(meta, SECTION_WARNING);
}

struct error *meta_add_source(struct meta *meta, const struct source *source)
{
	fields_put_number(&meta->fields, source->backend);
	fields_put_number(&meta->fields, source->facts);
	fields_put_number(&meta->fields, source->call_count);
	for (size_t i = 0; i < source->call_count; i++)
		fields_put_text(&meta->fields, source->call_names[i] ?: "");
	TRY(flush(meta, SECTION_SOURCE));
	VECTOR_EACH(format, &source->formats)
		TRY(add_event_format(meta, format->system, format->text));
	VECTOR_EACH(missing, &source->missing)
		TRY(meta_add_warning(meta, "missing_event", *missing));
	return NULL;
}

struct error *meta_add_dropped(struct meta *meta, int64_t time_ns, struct dropped dropped)
{
	if (!dropped.stacks && !dropped.events)
		return NULL;
	fields_put_number(&meta->fields, time_ns);
	fields_put_number(&meta->fields, dropped.stacks);
	fields_put_number(&meta->fields, dropped.events);
	return flush(meta, SECTION_DROPPED);
}

struct error *meta_add_devices(struct meta *meta)
{
	devices_put_disks(&meta->fields);
	TRY(flush(meta, SECTION_DISK));
	devices_put_interfaces(&meta->fields);
	return flush(meta, SECTION_INTERFACE);
}

struct error *meta_add_target(struct meta *meta, const struct target *target)
{
	fields_put_number(&meta->fields, target->kind);
	fields_put_text(&meta->fields, target->text ?: "");
	return flush(meta, SECTION_TARGET);
}

struct error *meta_add_target_pids(struct meta *meta, const pid_vector *pids)
{
	VECTOR_EACH(pid, pids)
		fields_put_number(&meta->fields, *pid);
	return pids->count ? flush(meta, SECTION_TARGET_PIDS) : NULL;
}

static struct error *add_tasks(struct meta *meta)
{
	SCOPED(vector_release) task_vector tasks = { 0 };
	tasks_of_machine(&tasks);
	VECTOR_EACH(task, &tasks) {
		fields_put_number(&meta->fields, task->tid);
		fields_put_number(&meta->fields, task->pid);
		fields_put_number(&meta->fields, task->parent_pid);
		fields_put_number(&meta->fields, (uint8_t)task->state);
		fields_put_number(&meta->fields, task->in_kernel);
		fields_put_number(&meta->fields, task_start_ns(task));
		fields_put_text(&meta->fields, task->name);
		if (meta->fields.count > TASK_SECTION_BYTES)
			TRY(flush(meta, SECTION_TASKS));
	}
	return flush(meta, SECTION_TASKS);
}

struct error *meta_add_resume(struct meta *meta, int64_t time_ns)
{
	fields_put_number(&meta->fields, time_ns);
	TRY(flush(meta, SECTION_RESUME));
	TRY(add_tasks(meta));
	/* Where this works, the last section can be written even to a full disk. */
	fallocate(meta->file.fd, FALLOC_FL_KEEP_SIZE, (off_t)meta->file.size, SPARE_BYTES);
	return NULL;
}

struct error *meta_add_pause(struct meta *meta, int64_t time_ns)
{
	fields_put_number(&meta->fields, time_ns);
	return flush(meta, SECTION_PAUSE);
}

struct error *meta_add_steal(struct meta *meta, int64_t from_ns, int64_t to_ns, int64_t stolen_ns,
			     int64_t busy_ns)
{
	fields_put_number(&meta->fields, from_ns);
	fields_put_number(&meta->fields, to_ns);
	fields_put_number(&meta->fields, stolen_ns);
	fields_put_number(&meta->fields, busy_ns);
	return flush(meta, SECTION_STEAL);
}

struct error *meta_add_end(struct meta *meta, int64_t time_ns, const struct cpu_outcome *outcomes,
			   size_t count)
{
	fields_put_number(&meta->fields, time_ns);
	fields_put_number(&meta->fields, meta->budget->reason);
	for (size_t i = 0; i < count; i++) {
		fields_put_number(&meta->fields, outcomes[i].file_size);
		fields_put_number(&meta->fields, outcomes[i].counts.lost);
	}
	TRY(flush(meta, SECTION_END));
	if (close(take_fd(&meta->file.fd)) != 0)
		return error_from_errno("cannot write the recording");
	return NULL;
}
