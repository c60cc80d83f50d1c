#include "recorder/hosts/controller.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "common/files.h"
#include "recorder/hosts/fleet.h"
#include "recorder/signals.h"
#include "recorder/status.h"

#define TICK_NS (250 * MILLISECOND)
/* timeout(1) and sudo can deliver one signal twice. */
#define REPEAT_NS SECOND

enum {
	/* A jump host's sshd starts to refuse logins when ten are under way. */
	LOGINS_AT_ONCE = 8
};

struct controller {
	const struct config *config;
	struct owner owner;
	struct inheritance inheritance;
	int signal_fd;
	struct fleet fleet;

	bool wants_pause, must_finish, must_give_up;
	int64_t started_ns, stopped_ns, signalled_ns, drawn_ns;

	pid_t command; /* 0 unless it is running. */
	int signal_for_command;
	int status;
};

static void controller_release(struct controller *controller)
{
	fleet_close(&controller->fleet);
	close_on_exit(&controller->signal_fd);
	owner_release(&controller->owner);
}

static int64_t elapsed_ns(const struct controller *controller)
{
	int64_t end_ns = controller->stopped_ns ?: monotonic_ns();
	return controller->started_ns ? end_ns - controller->started_ns : 0;
}

static void reap_children(struct controller *controller)
{
	int status;
	for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
		VECTOR_EACH(host, &controller->fleet.hosts)
			if (host->ssh == child)
				host_note_exit(host, status);
		if (child != controller->command)
			continue;
		controller->command = 0;
		controller->status = command_status(status);
		controller->must_finish = true;
	}
}

static void on_fatal_signal(struct controller *controller, const struct signalfd_siginfo *info)
{
	int64_t now_ns = monotonic_ns();
	controller->signalled_ns = controller->signalled_ns ?: now_ns;
	controller->must_give_up |= now_ns - controller->signalled_ns > REPEAT_NS;
	controller->must_finish = true;
	/* What a terminal sends has reached the command already. */
	if (info->ssi_code != SI_KERNEL)
		controller->signal_for_command = (int)info->ssi_signo;
	if (!controller->stopped_ns || controller->must_give_up || !controller->fleet.hosts.count)
		return;
	status_erase();
	say("still gathering; interrupt again to give up on the hosts that are late");
}

/* A broken pipe is that of a host, which says nothing of the others. */
static void hear_signals(struct controller *controller)
{
	struct signalfd_siginfo info;
	while (read(controller->signal_fd, &info, sizeof(info)) == sizeof(info))
		if (info.ssi_signo == SIGCHLD)
			reap_children(controller);
		else if (info.ssi_signo == SIGUSR1 || info.ssi_signo == SIGUSR2)
			controller->wants_pause = info.ssi_signo == SIGUSR2;
		else if (info.ssi_signo != SIGPIPE)
			on_fatal_signal(controller, &info);
}

static void await_event(struct controller *controller, int64_t timeout_ns)
{
	size_t hosts = controller->fleet.hosts.count, count = hosts * HOST_WATCHED_FDS + 1;
	AUTO(free) struct pollfd *watched = NEW_ARRAY(struct pollfd, count);
	for (size_t i = 0; i < hosts; i++)
		host_watch(&controller->fleet.hosts.items[i], watched + i * HOST_WATCHED_FDS);
	watched[count - 1] = (struct pollfd){ controller->signal_fd, POLLIN, 0 };
	ppoll(watched, count, &(struct timespec){ .tv_nsec = LESSER(timeout_ns, TICK_NS) }, NULL);
	for (size_t i = 0; i < hosts; i++)
		host_tend(&controller->fleet.hosts.items[i], watched + i * HOST_WATCHED_FDS);
	hear_signals(controller);
}

static bool is_time_to_draw(struct controller *controller)
{
	if (monotonic_ns() - controller->drawn_ns < TICK_NS || !status_is_visible())
		return false;
	controller->drawn_ns = monotonic_ns();
	return true;
}

/* At a terminal they log in one by one, so that their prompts do not mix. */
static void connect_hosts(struct controller *controller)
{
	struct fleet *fleet = &controller->fleet;
	AUTO(close) int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_CLOEXEC);
	size_t at_once = terminal < 0 ? LOGINS_AT_ONCE : 1;
	while (!controller->must_finish && fleet_count(fleet, HOST_QUEUED, HOST_PREPARING)) {
		VECTOR_EACH(host, &fleet->hosts) {
			if (host->state != HOST_QUEUED ||
			    fleet_count(fleet, HOST_CONNECTING, HOST_CONNECTING) >= at_once)
				continue;
			say("connecting to %s", host->planned->destination);
			host_connect(host, &controller->owner);
		}
		await_event(controller, TICK_NS);
	}
}

static bool all_have_switched(const struct fleet *fleet, bool paused)
{
	VECTOR_EACH(host, &fleet->hosts)
		if (host->state == HOST_RUNNING && host->progress.is_paused != paused)
			return false;
	return true;
}

static void set_paused(struct controller *controller, bool paused)
{
	struct fleet *fleet = &controller->fleet;
	VECTOR_EACH(host, &fleet->hosts)
		host_set_paused(host, paused);
	while (!controller->must_finish && !all_have_switched(fleet, paused))
		await_event(controller, TICK_NS);
	if (!paused && !controller->started_ns)
		controller->started_ns = monotonic_ns();
	size_t running = fleet_count(fleet, HOST_RUNNING, HOST_RUNNING);
	if (running)
		status_announce_hosts(controller->config, running, paused);
}

static bool must_go_on(const struct controller *controller)
{
	return !controller->must_finish &&
	       fleet_count(&controller->fleet, HOST_RUNNING, HOST_RUNNING) &&
	       !fleet_targets_have_exited(&controller->fleet);
}

static struct error *record(struct controller *controller)
{
	const struct config *config = controller->config;
	if (!must_go_on(controller))
		return NULL;
	TRY(fleet_check(&controller->fleet));
	bool paused = controller->wants_pause;
	set_paused(controller, paused);
	if (config->command && must_go_on(controller))
		TRY(command_start(config->command, &controller->owner, &controller->inheritance,
				  &controller->command));
	int64_t duration_ns = config->duration_ns ?: INT64_MAX;
	for (int64_t left_ns;
	     must_go_on(controller) && (left_ns = duration_ns - elapsed_ns(controller)) > 0;) {
		fleet_tell_early_stops(&controller->fleet);
		await_event(controller, left_ns);
		if (paused != controller->wants_pause) {
			paused = controller->wants_pause;
			set_paused(controller, paused);
		}
		struct capture_totals totals =
			fleet_totals(&controller->fleet, HOST_RUNNING, HOST_FINISHED);
		if (is_time_to_draw(controller))
			status_draw(paused, elapsed_ns(controller), &totals);
	}
	return NULL;
}

static void draw_gathering(const struct fleet *fleet)
{
	uint64_t bytes = 0;
	VECTOR_EACH(host, &fleet->hosts)
		bytes += host->receiver.bytes;
	status_draw_gathering(bytes, fleet_totals(fleet, HOST_RUNNING, HOST_RECEIVED).bytes);
}

/* Waits until no host is in these states or between them, or the user gives up on those. */
static void await_hosts(struct controller *controller, enum host_state first, enum host_state last)
{
	struct fleet *fleet = &controller->fleet;
	while (!controller->must_give_up && fleet_count(fleet, first, last)) {
		await_event(controller, TICK_NS);
		if (controller->started_ns && is_time_to_draw(controller))
			draw_gathering(fleet);
	}
	VECTOR_EACH(host, &fleet->hosts)
		if (host->state >= first && host->state <= last)
			host_fail(host, error_new(ERROR_SYSTEM, "interrupted"));
	/* The hosts that did answer still get their turn. */
	if (controller->must_give_up)
		controller->signalled_ns = monotonic_ns();
	controller->must_give_up = false;
}

static void pass_signal_on(struct controller *controller)
{
	if (controller->command && controller->signal_for_command)
		kill(controller->command, controller->signal_for_command);
	controller->signal_for_command = 0;
}

/* Neither the command's death nor the transfers are to be in any host's recording. */
static void stop_hosts(struct controller *controller)
{
	controller->stopped_ns = monotonic_ns();
	VECTOR_EACH(host, &controller->fleet.hosts)
		host_finish(host);
	await_hosts(controller, HOST_QUEUED, HOST_RUNNING);
	pass_signal_on(controller);
}

static struct error *gather(struct controller *controller)
{
	struct fleet *fleet = &controller->fleet;
	VECTOR_EACH(host, &fleet->hosts)
		host_fetch(host);
	await_hosts(controller, HOST_SENDING, HOST_SENDING);
	size_t received = fleet_count(fleet, HOST_RECEIVED, HOST_RECEIVED);
	if (!received)
		return error_new(ERROR_SYSTEM, "nothing is saved, since no host gave a recording");
	struct capture_totals totals = fleet_totals(fleet, HOST_RECEIVED, HOST_RECEIVED);
	struct error *err = fleet_publish(fleet);
	VECTOR_EACH(host, &fleet->hosts)
		if (err && host->state == HOST_RECEIVED)
			host_fail(host,
				  error_new(ERROR_SYSTEM, "its recording could not be saved"));
		else
			host_dismiss(host);
	while (!controller->must_give_up && fleet_count(fleet, HOST_REMOVING, HOST_REMOVING))
		await_event(controller, TICK_NS);
	if (!err)
		status_summarise_hosts(controller->config->output, received, fleet->hosts.count,
				       elapsed_ns(controller), &totals);
	return err;
}

static struct error *control(struct controller *controller)
{
	const struct config *config = controller->config;
	TRY(signals_capture(&controller->signal_fd, &controller->inheritance.signal_mask));
	controller->inheritance.file_limit = raise_file_limit();
	TRY(owner_find(&controller->owner));
	if (config->command)
		TRY(command_check(config->command[0], &controller->status));
	TRY(fleet_open(&controller->fleet, config, &controller->owner));
	connect_hosts(controller);
	struct error *err = record(controller);
	stop_hosts(controller);
	if (!err)
		return gather(controller);
	/* The command did not start, so what the hosts have is of no use. */
	VECTOR_EACH(host, &controller->fleet.hosts)
		host_dismiss(host);
	await_hosts(controller, HOST_REMOVING, HOST_REMOVING);
	return err;
}

int controller_run(const struct config *config)
{
	SCOPED(controller_release)
	struct controller controller = {
		.config = config, .signal_fd = -1, .fleet = NO_FLEET, .wants_pause = config->paused
	};
	struct error *err = control(&controller);
	status_erase();
	int failure = error_report(err);
	VECTOR_EACH(host, &controller.fleet.hosts)
		failure = failure ?: host->has_failed;
	fleet_close(&controller.fleet);
	while (controller.command) {
		pass_signal_on(&controller);
		await_event(&controller, TICK_NS);
	}
	return controller.status ?: failure;
}
