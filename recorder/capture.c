#include "recorder/capture.h"

#include <sys/resource.h>

#include "common/names.h"
#include "common/units.h"
#include "recorder/cpus.h"
#include "recorder/drain.h"
#include "recorder/escort.h"
#include "recorder/marks/marks.h"
#include "recorder/sampler/sampler.h"
#include "recorder/steal.h"
#include "recorder/volume.h"

struct lane {
	struct drain *drain;
	struct buffer_counts before; /* Those that belong to earlier recordings. */
};

struct capture {
	const struct config *config;
	const struct owner *owner;
	struct target *target;

	struct kernel_names kernel_names;
	struct source *source;
	struct dropped dropped; /* Those that have been written down. */
	VECTOR(struct lane) lanes;
	struct escort *escort;
	struct sampler *sampler; /* NULL with --no-stacks. */
	struct marks *marks;
	struct steal_meter steal;
	struct names warnings_said;

	struct volume *volume;
	struct history history; /* For --ring. */
	struct watch *watch;    /* NULL without --save-slower-than. */
	bool cpus_changed;
	bool command_is_target; /* And it has started. */
};

static void note(struct capture *capture, struct error *err)
{
	volume_note(capture->volume, err);
}

/* Each recording gets it, but the user only once. */
static struct error *warn(struct capture *capture, const char *code, const char *message)
{
	size_t said = capture->warnings_said.texts.count;
	if (names_number(&capture->warnings_said, span_of(code)) == said)
		say("warning: %s", message);
	return meta_add_warning(&capture->volume->meta, code, message);
}

static struct error *pass_on_warnings(struct capture *capture)
{
	for (const struct sampler_warning *warning;
	     (warning = sampler_next_warning(capture->sampler));)
		TRY(warn(capture, warning->code, warning->message));
	return NULL;
}

static struct error *open_source(struct capture *capture)
{
	const struct config *config = capture->config;
	const struct source_options options = { config->buffer_bytes, &capture->kernel_names,
						!config->no_stacks };
	AUTO(error_free) struct error *why_not_bpf = NULL;
	TRY(source_open(config->backend, &options, &capture->source, &why_not_bpf));
	if (why_not_bpf)
		say("using tracefs, which costs more and tells less than BPF: %s",
		    why_not_bpf->message);
	VECTOR_EACH(missing, &capture->source->missing)
		say("warning: %s", *missing);
	return NULL;
}

bool capture_has_sockets(const struct capture *capture)
{
	return capture->source->facts & 1U << FACT_SOCKET_DATA;
}

static void start_watch(struct capture *capture)
{
	capture->watch = watch_new(capture->target, capture->config->slow_ns);
	if (!capture_has_sockets(capture))
		say("warning: sockets are not recorded here, so --save-slower-than sees only "
		    "stalls "
		    "and marked requests");
}

static struct error *prepare_tracing(struct capture *capture)
{
	const struct config *config = capture->config;
	kernel_names_load(&capture->kernel_names);
	TRY(open_source(capture));
	if (config->slow_ns)
		start_watch(capture);
	SCOPED(vector_release) drain_vector drains = { 0 };
	VECTOR_EACH(cpu, &capture->source->layout.cpus) {
		struct lane lane = { 0 };
		TRY(drain_start(capture->source, *cpu, watch_add_cpu(capture->watch), &lane.drain));
		VECTOR_PUSH(&capture->lanes, lane);
		VECTOR_PUSH(&drains, lane.drain);
	}
	TRY(escort_start(&drains, &capture->escort));
	if (!config->no_stacks)
		capture->sampler = sampler_open(&(struct sampler_options){
			capture->source, &capture->kernel_names, config->counters,
			!config->no_runtimes,
			config->pids.count || config->cgroup || (config->command && !config->comm),
			config->bundle, config->comm });
	return marks_open(watch_marks(capture->watch), &capture->marks);
}

static struct error *begin_files(struct capture *capture)
{
	struct volume *volume = capture->volume;
	TRY(volume_begin(volume, capture->config, &capture->source->layout));
	TRY(meta_add_source(&volume->meta, capture->source));
	VECTOR_EACH(lane, &capture->lanes)
		TRY(drain_open_file(lane->drain, &volume->folder, &volume->budget));
	TRY(meta_add_devices(&volume->meta));
	TRY(meta_add_target(&volume->meta, capture->target));
	marks_begin_file(capture->marks, &volume->folder, &volume->budget);
	TRY(sampler_begin_file(capture->sampler, &volume->folder, &volume->budget));
	return pass_on_warnings(capture);
}

static struct error *explain_start(const struct capture *capture, struct error *err)
{
	return err ? error_hint(error_wrap(err, "cannot record to '%s'", capture->config->output),
				"make room, or choose another place with -o")
		   : NULL;
}

static struct error *open_volume(struct capture *capture)
{
	capture->cpus_changed = false;
	TRY(volume_open(capture->config, capture->owner, &capture->volume));
	return explain_start(capture, begin_files(capture));
}

struct error *capture_open(const struct config *config, const struct owner *owner,
			   struct target *target, struct capture **capture_out)
{
	AUTO(capture_close) struct capture *capture = NEW(struct capture);
	*capture = (struct capture){ .config = config,
				     .owner = owner,
				     .target = target,
				     .history.most_bytes = config->ring_bytes };
	if (config->ring_bytes)
		TRY(folder_check(config->output));
	TRY(prepare_tracing(capture));
	TRY(open_volume(capture));
	*capture_out = TAKE(capture);
	return NULL;
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	escort_stop(capture->escort);
	VECTOR_EACH(lane, &capture->lanes)
		drain_stop(lane->drain);
	sampler_close(capture->sampler);
	marks_close(capture->marks);
	watch_free(capture->watch);
	history_release(&capture->history);
	volume_close(capture->volume);
	source_close(capture->source);
	kernel_names_release(&capture->kernel_names);
	names_release(&capture->warnings_said);
	free(capture->lanes.items);
	free(capture);
}

struct error *capture_check_start(struct capture *capture)
{
	return explain_start(capture, volume_check_start(capture->volume));
}

struct error *capture_publish(struct capture *capture)
{
	TRY(capture_check_start(capture));
	return folder_publish(&capture->volume->folder);
}

static void follow_target(struct capture *capture)
{
	SCOPED(vector_release) pid_vector pids = { 0 };
	target_new_pids(capture->target, &pids);
	note(capture, meta_add_target_pids(&capture->volume->meta, &pids));
}

/* Its forks are seen only while tracing is on, and a new volume knows of none. */
static void follow_command(struct capture *capture)
{
	SCOPED(vector_release) pid_vector pids = { 0 };
	if (capture->command_is_target)
		processes_below(getpid(), &pids);
	VECTOR_EACH(pid, &pids)
		map_set(&capture->target->known_pids, *pid, 0);
	note(capture, meta_add_target_pids(&capture->volume->meta, &pids));
}

static void begin_stretch(struct capture *capture, int64_t from_ns)
{
	capture->volume->from_ns = capture->volume->from_ns ?: from_ns;
	source_begin_stretch(capture->source);
	steal_start(&capture->steal, from_ns);
	follow_target(capture);
	follow_command(capture);
	/* Before the threads are listed, so that these are known to be ours. */
	note(capture, marks_resume(capture->marks, from_ns, &capture->target->known_pids));
	SCOPED(map_release) struct map present = target_present_pids(capture->target);
	note(capture, sampler_resume(capture->sampler, &present));
	note(capture, meta_add_resume(&capture->volume->meta, from_ns));
}

void capture_resume(struct capture *capture)
{
	note(capture, source_set_tracing(capture->source, true));
	int64_t now_ns = monotonic_ns();
	watch_restart(capture->watch, now_ns);
	begin_stretch(capture, now_ns);
}

void capture_pause(struct capture *capture)
{
	int64_t now_ns = monotonic_ns();
	note(capture, source_set_tracing(capture->source, false));
	note(capture, meta_add_pause(&capture->volume->meta, now_ns));
	note(capture, steal_stop(&capture->steal, &capture->volume->meta, now_ns));
	sampler_pause(capture->sampler);
	marks_pause(capture->marks);
}

void capture_note_command(struct capture *capture, int32_t pid)
{
	pid_vector pids = { .items = &pid, .count = 1 };
	capture->command_is_target = capture->target->kind == TARGET_COMMAND;
	if (!capture->command_is_target)
		return;
	note(capture, meta_add_target_pids(&capture->volume->meta, &pids));
	watch_note_command(capture->watch, pid);
}

static struct error *watch_cpus(struct capture *capture)
{
	const struct buffer_layout *layout = &capture->source->layout;
	SCOPED(vector_release) index_vector online = { 0 };
	TRY(cpus_list("online", &online));
	if (!cpus_include(&layout->cpus, &online))
		return error_new(
			ERROR_SYSTEM,
			"a CPU was added to the machine, and its events cannot be recorded");
	if (capture->cpus_changed ||
	    (online.count == layout->online.count && cpus_include(&layout->online, &online)))
		return NULL;
	capture->cpus_changed = true;
	return warn(capture, "cpus_changed",
		    "CPUs went offline or came online; their events are recorded but may lack "
		    "stacks, and predictions go by the CPUs at the start");
}

void capture_tend(struct capture *capture)
{
	follow_target(capture);
	note(capture, watch_cpus(capture));
	note(capture, steal_tend(&capture->steal, &capture->volume->meta));
	if (folder_has_lost_a_file(&capture->volume->folder))
		note(capture, error_new(ERROR_SYSTEM, "a file of the recording was deleted"));
	volume_write_back(capture->volume);
	history_make_room(&capture->history, capture->volume);
}

int capture_alarm_fd(const struct capture *capture)
{
	return capture->volume->budget.alarm_fd;
}

static void add_counts(struct buffer_counts *sum, struct buffer_counts more)
{
	sum->saved += more.saved;
	sum->lost += more.lost;
}

static struct buffer_counts counts_of(const struct lane *lane)
{
	struct buffer_counts all = drain_counts(lane->drain);
	return (struct buffer_counts){ .saved = all.saved - lane->before.saved,
				       .lost = all.lost - lane->before.lost };
}

struct capture_totals capture_totals(struct capture *capture)
{
	const struct volume *volume = capture->volume;
	struct capture_totals totals = { .events = volume->events,
					 .bytes = volume->budget.used_bytes +
						  history_bytes(&capture->history),
					 .reason = volume->budget.reason };
	if (volume->is_finished)
		return totals;
	VECTOR_EACH(lane, &capture->lanes)
		add_counts(&totals.events, counts_of(lane));
	return totals;
}

static void hold_drains(struct capture *capture)
{
	VECTOR_EACH(lane, &capture->lanes)
		drain_hold(lane->drain);
}

static void note_dropped(struct capture *capture, int64_t time_ns)
{
	struct dropped all = source_dropped(capture->source), before = capture->dropped;
	capture->dropped = all;
	note(capture, meta_add_dropped(&capture->volume->meta, time_ns,
				       (struct dropped){ all.stacks - before.stacks,
							 all.events - before.events }));
}

static void update_meta(struct capture *capture, int64_t end_ns)
{
	struct volume *volume = capture->volume;
	if (volume->budget.reason != END_REQUESTED)
		return;
	follow_target(capture);
	note(capture, steal_stop(&capture->steal, &volume->meta, end_ns));
	note_dropped(capture, end_ns);
	note(capture, pass_on_warnings(capture));
	if (marks_shortfall(capture->marks))
		note(capture, meta_add_warning(&volume->meta, "unheard_marks",
					       marks_shortfall(capture->marks)));
	/* Again, for devices that the workload made. */
	note(capture, meta_add_devices(&volume->meta));
}

/* The drains must be held, and the sampler's file ended. */
static void finish_volume(struct capture *capture, int64_t end_ns)
{
	struct volume *volume = capture->volume;
	volume->to_ns = end_ns;
	VECTOR_EACH(lane, &capture->lanes) {
		struct cpu_outcome outcome;
		note(capture, drain_finish_file(lane->drain, end_ns, &outcome.file_size));
		outcome.counts = counts_of(lane);
		add_counts(&lane->before, outcome.counts);
		add_counts(&volume->events, outcome.counts);
		VECTOR_PUSH(&volume->outcomes, outcome);
	}
	note(capture, marks_end_file(capture->marks));
	update_meta(capture, end_ns);
	note(capture,
	     meta_add_end(&volume->meta, end_ns, volume->outcomes.items, volume->outcomes.count));
	volume->is_finished = true;
}

struct error *capture_finish(struct capture *capture)
{
	int64_t end_ns = monotonic_ns();
	note(capture, source_set_tracing(capture->source, false));
	struct volume *volume = capture->volume;
	if (!volume->is_finished) {
		note(capture, sampler_end_file(capture->sampler, &capture->volume->objects));
		hold_drains(capture);
		finish_volume(capture, end_ns);
	}
	TRY(folder_verify(&volume->folder));
	return volume->budget.reason == END_IO_ERROR ? TAKE(volume->failure) : NULL;
}

static struct error *change_volume(struct capture *capture, struct capture_totals *totals_out)
{
	hold_drains(capture);
	int64_t seam_ns = monotonic_ns();
	finish_volume(capture, seam_ns);
	*totals_out = capture_totals(capture);
	if (capture->config->ring_bytes && totals_out->reason == END_SIZE_LIMIT) {
		say("warning: events came too fast for this --ring, which starts again from empty");
		totals_out->reason = END_REQUESTED;
	}
	if (totals_out->reason != END_REQUESTED)
		return NULL;
	TRY(folder_verify(&capture->volume->folder));
	if (capture->config->ring_bytes)
		history_add(&capture->history, TAKE(capture->volume));
	volume_close(TAKE(capture->volume));
	TRY(open_volume(capture));
	map_release(&capture->target->known_pids);
	begin_stretch(capture, seam_ns);
	return NULL;
}

struct error *capture_rotate(struct capture *capture, struct capture_totals *totals_out)
{
	/* This can take a while, so it comes before the drains are held. */
	note(capture, sampler_end_file(capture->sampler, &capture->volume->objects));
	/* Until they have new files, the kernel's buffers fill up and wait for us. */
	int niceness = getpriority(PRIO_PROCESS, gettid());
	setpriority(PRIO_PROCESS, gettid(), LESSER(niceness, HURRIED_NICENESS));
	struct error *err = change_volume(capture, totals_out);
	setpriority(PRIO_PROCESS, gettid(), niceness);
	return err || capture->volume->is_finished ? err : capture_publish(capture);
}

bool capture_ring_must_turn(const struct capture *capture)
{
	return capture->config->ring_bytes && history_wants(&capture->history, capture->volume);
}

/* Ending the present volume instead would cost history: each begins with all of /proc. */
static struct error *snapshot_volume(struct capture *capture, struct volume **snapshot_out)
{
	int64_t end_ns = monotonic_ns();
	VECTOR_EACH(lane, &capture->lanes)
		drain_flush(lane->drain);
	uint32_t objects = 0;
	bool marks_are_cut_short = false;
	note(capture, sampler_flush(capture->sampler, &objects));
	note(capture, marks_flush(capture->marks, &marks_are_cut_short));
	update_meta(capture, end_ns);
	steal_start(&capture->steal, end_ns);

	TRY(volume_snapshot(capture->volume, snapshot_out));
	struct volume *snapshot = *snapshot_out;
	snapshot->to_ns = end_ns;
	snapshot->objects = objects;
	snapshot->marks_are_cut_short = marks_are_cut_short;
	VECTOR_EACH(lane, &capture->lanes) {
		struct cpu_outcome outcome = { .counts = counts_of(lane) };
		add_counts(&snapshot->events, outcome.counts);
		VECTOR_PUSH(&snapshot->outcomes, outcome);
	}
	return NULL;
}

struct error *capture_save_ring(struct capture *capture, const struct save_order *order,
				struct saved *saved_out)
{
	AUTO(volume_close) struct volume *snapshot = NULL;
	TRY(snapshot_volume(capture, &snapshot));
	SCOPED(vector_release) volume_vector volumes = { 0 };
	history_list(&capture->history, snapshot, &volumes);
	return save_volumes(&volumes, order, capture->config, capture->owner,
			    &capture->source->layout.cpus, saved_out);
}

struct watch *capture_watch(const struct capture *capture)
{
	return capture->watch;
}

bool capture_catch_up(struct capture *capture)
{
	if (capture->volume->is_finished)
		return false;
	bool marks_are_cut_short;
	note(capture, marks_flush(capture->marks, &marks_are_cut_short));
	VECTOR_EACH(lane, &capture->lanes)
		drain_flush(lane->drain);
	return true;
}
