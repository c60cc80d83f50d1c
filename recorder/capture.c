#include "recorder/capture.h"

#include <sys/eventfd.h>

#include "common/units.h"
#include "recorder/drain.h"
#include "recorder/meta.h"
#include "recorder/sampler/sampler.h"

struct capture {
	struct instance *instance;
	struct target *target;
	struct folder folder;
	struct budget budget;
	struct meta meta;
	struct sampler *sampler; /* NULL with --no-stacks. */
	int stop_fd;
	VECTOR(struct drain *) drains;
	VECTOR(struct cpu_outcome) outcomes;
	struct error *failure; /* The first. */
};

static void note(struct capture *capture, struct error *err)
{
	if (!err)
		return;
	budget_fail(&capture->budget, err);
	if (capture->failure)
		error_free(err);
	else
		capture->failure = err;
}

static struct error *enable_probe(struct capture *capture, const struct probe *probe)
{
	AUTO(error_free) struct error *err = instance_enable(capture->instance, probe);
	if (err && !probe->needed_for)
		return error_hint(TAKE(err), "run 'whywait check'");
	if (err) {
		text_append(&err->message, ", needed for %s", probe->needed_for);
		say("warning: %s", err->message);
		return meta_add_warning(&capture->meta, "missing_event", err->message);
	}
	AUTO(free) char *format = instance_event_format(capture->instance, probe);
	if (!format)
		return error_from_errno("cannot read the format of %s", probe->name);
	return meta_add_event_format(&capture->meta, probe->system, format);
}

static struct error *start_drains(struct capture *capture)
{
	capture->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (capture->stop_fd < 0)
		return error_from_errno("cannot make an eventfd");
	VECTOR_EACH(cpu, &instance_layout(capture->instance)->cpus) {
		struct drain *drain = NULL;
		TRY(drain_start(capture->instance, *cpu, &capture->folder, &capture->budget,
				capture->stop_fd, &drain));
		VECTOR_PUSH(&capture->drains, drain);
	}
	return NULL;
}

static struct error *pass_on_warnings(struct capture *capture)
{
	for (const struct sampler_warning *warning;
	     (warning = sampler_next_warning(capture->sampler));) {
		say("warning: %s", warning->message);
		TRY(meta_add_warning(&capture->meta, warning->code, warning->message));
	}
	return NULL;
}

static struct sampler *open_sampler(struct instance *instance, const struct config *config)
{
	const struct probe waking = { .system = "sched", .name = "sched_waking" };
	AUTO(free) char *format = instance_event_format(instance, &waking);
	return sampler_open(&(struct sampler_options){ &instance_layout(instance)->cpus, format,
						       config->counters });
}

static struct error *prepare_files(struct capture *capture, const struct config *config)
{
	const struct buffer_layout *layout = instance_layout(capture->instance);
	TRY(budget_init(&capture->budget, capture->folder.fd, config->max_bytes,
			layout->cpus.count + !config->no_stacks));
	TRY(meta_open(&capture->meta, &capture->folder, &capture->budget, layout));
	for (const struct probe *probe = probes; probe->system; probe++)
		TRY(enable_probe(capture, probe));
	TRY(meta_add_devices(&capture->meta));
	TRY(meta_add_target(&capture->meta, capture->target));
	TRY(sampler_begin_file(capture->sampler, &capture->folder, &capture->budget));
	TRY(pass_on_warnings(capture));
	return start_drains(capture);
}

struct error *capture_open(const struct config *config, const struct owner *owner,
			   struct target *target, struct capture **capture_out)
{
	AUTO(capture_close) struct capture *capture = NEW(struct capture);
	capture->target = target;
	capture->folder.fd = capture->budget.alarm_fd = -1;
	capture->meta.file.fd = capture->stop_fd = -1;
	/* The instance comes first: who cannot record must not displace an earlier recording. */
	TRY(instance_open(config->buffer_bytes, &capture->instance));
	TRY(folder_create(config->output, owner, &capture->folder));
	if (!config->no_stacks)
		capture->sampler = open_sampler(capture->instance, config);
	struct error *err = prepare_files(capture, config);
	if (err)
		return error_hint(error_wrap(err, "cannot record to '%s'", config->output),
				  "make room, or choose another place with -o");
	*capture_out = TAKE(capture);
	return NULL;
}

static void stop_drains(struct capture *capture)
{
	if (!capture->drains.count)
		return;
	note(capture, instance_set_tracing(capture->instance, false));
	eventfd_write(capture->stop_fd, 1);
	const index_vector *cpus = &instance_layout(capture->instance)->cpus;
	for (size_t i = 0; i < capture->drains.count; i++) {
		struct cpu_outcome outcome;
		note(capture, drain_finish(capture->drains.items[i], &outcome.file_size));
		outcome.counts = instance_counts(capture->instance, cpus->items[i]);
		VECTOR_PUSH(&capture->outcomes, outcome);
	}
	capture->drains.count = 0;
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	stop_drains(capture);
	sampler_close(capture->sampler);
	meta_close(&capture->meta);
	close_on_exit(&capture->stop_fd);
	close_on_exit(&capture->budget.alarm_fd);
	close_on_exit(&capture->folder.fd);
	instance_close(capture->instance);
	error_free(capture->failure);
	free(capture->drains.items);
	free(capture->outcomes.items);
	free(capture);
}

void capture_resume(struct capture *capture)
{
	/* Tracing first: what /proc says may be stale, but then an event corrects it. */
	note(capture, instance_set_tracing(capture->instance, true));
	note(capture, meta_add_resume(&capture->meta, monotonic_ns()));
	capture_follow_target(capture);
	note(capture, sampler_resume(capture->sampler, &capture->target->known_pids));
}

void capture_pause(struct capture *capture)
{
	int64_t now_ns = monotonic_ns();
	note(capture, instance_set_tracing(capture->instance, false));
	note(capture, meta_add_pause(&capture->meta, now_ns));
	sampler_pause(capture->sampler);
}

void capture_note_command(struct capture *capture, int32_t pid)
{
	pid_vector pids = { .items = &pid, .count = 1 };
	if (capture->target->kind == TARGET_COMMAND)
		note(capture, meta_add_target_pids(&capture->meta, &pids));
}

void capture_follow_target(struct capture *capture)
{
	SCOPED(vector_release) pid_vector pids = { 0 };
	target_new_pids(capture->target, &pids);
	note(capture, meta_add_target_pids(&capture->meta, &pids));
}

int capture_alarm_fd(const struct capture *capture)
{
	return capture->budget.alarm_fd;
}

struct capture_totals capture_totals(struct capture *capture)
{
	struct capture_totals totals = { .bytes = capture->budget.used_bytes,
					 .reason = capture->budget.reason };
	VECTOR_EACH(cpu, &instance_layout(capture->instance)->cpus) {
		struct buffer_counts counts = instance_counts(capture->instance, *cpu);
		totals.events.saved += counts.saved;
		totals.events.lost += counts.lost;
	}
	return totals;
}

struct error *capture_finish(struct capture *capture)
{
	int64_t end_ns = monotonic_ns();
	stop_drains(capture);
	note(capture, sampler_end_file(capture->sampler));
	if (capture->budget.reason == END_REQUESTED) {
		capture_follow_target(capture);
		note(capture, pass_on_warnings(capture));
		/* Again, for devices that the workload made. */
		note(capture, meta_add_devices(&capture->meta));
	}
	note(capture, meta_add_end(&capture->meta, end_ns, capture->outcomes.items,
				   capture->outcomes.count));
	return capture->budget.reason == END_IO_ERROR ? TAKE(capture->failure) : NULL;
}
