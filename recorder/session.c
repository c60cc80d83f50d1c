#include "recorder/session.h"

#include <poll.h>
#include <sys/signalfd.h>

#include "common/files.h"
#include "common/units.h"
#include "recorder/command.h"
#include "recorder/signals.h"
#include "recorder/slow/trigger.h"
#include "recorder/status.h"

#define TICK_NS (250 * MILLISECOND)

struct session {
	const struct config *config;
	struct owner owner;
	struct target target;
	struct inheritance inheritance;
	int signal_fd, supervisor_fd;

	struct capture *capture; /* NULL once the recording has ended. */
	struct trigger trigger;
	bool paused, must_finish, must_save;
	int64_t started_ns; /* 0 until tracing first comes on. */
	int64_t rotated_ns; /* The time elapsed when the present recording began. */

	pid_t command; /* 0 unless it is running. */
	int signal_for_command;
	int status;
};

static void session_release(struct session *session)
{
	capture_close(session->capture);
	trigger_release(&session->trigger);
	close_on_exit(&session->signal_fd);
	target_release(&session->target);
	owner_release(&session->owner);
}

static int64_t elapsed_ns(const struct session *session)
{
	return session->started_ns ? monotonic_ns() - session->started_ns : 0;
}

static void report(struct session *session)
{
	if (session->supervisor_fd == NO_SUPERVISOR)
		return;
	const struct progress progress = {
		.is_paused = session->paused,
		.has_started = session->started_ns != 0,
		.has_sockets = capture_has_sockets(session->capture),
		.target_has_exited = target_has_exited(&session->target),
		.totals = capture_totals(session->capture),
	};
	supervisor_report(session->supervisor_fd, &progress);
}

static void announce(struct session *session)
{
	if (session->supervisor_fd == NO_SUPERVISOR)
		status_announce(session->config, &session->target, session->paused);
	report(session);
}

static void switch_tracing(struct session *session, bool paused)
{
	if (paused && !session->paused) {
		trigger_settle(&session->trigger, session->capture);
		capture_pause(session->capture);
	}
	if (!paused && session->paused)
		capture_resume(session->capture);
	if (!paused && !session->started_ns)
		session->started_ns = monotonic_ns();
	session->paused = paused;
}

static void set_paused(struct session *session, bool paused)
{
	if (!session->capture)
		return;
	switch_tracing(session, paused);
	announce(session);
}

/* A command that daemonises is followed for as long as -d or --ring says. */
static void on_child_exit(struct session *session)
{
	const struct config *config = session->config;
	bool was_running = session->command;
	bool any_left = command_reap(&session->command, &session->status);
	if (!config->command || session->command ||
	    (any_left && (config->duration_ns || config->ring_bytes)))
		return;
	if (any_left && was_running && !session->must_finish && session->capture)
		say("warning: the command has ended, but left processes running; add -d SECONDS to "
		    "go on recording them");
	session->must_finish = true;
}

static void on_signal(struct session *session, const struct signalfd_siginfo *info)
{
	switch (info->ssi_signo) {
	case SIGUSR1:
		session->must_save |= session->config->ring_bytes && session->started_ns;
		if (session->paused || !session->config->ring_bytes)
			set_paused(session, false);
		break;
	case SIGUSR2:
		set_paused(session, true);
		break;
	case SIGCHLD:
		on_child_exit(session);
		break;
	default:
		session->must_finish = true;
		/* What a terminal sends has reached the command already; a broken pipe is ours. */
		if (info->ssi_code != SI_KERNEL && info->ssi_signo != SIGPIPE)
			session->signal_for_command = (int)info->ssi_signo;
	}
}

static void on_order(struct session *session, enum order order)
{
	if (order == ORDER_FINISH)
		session->must_finish = true;
	else if (order != ORDER_NONE)
		set_paused(session, order == ORDER_PAUSE);
}

static void await_event(struct session *session, int64_t timeout_ns)
{
	/* A ring is never full: turn_ring sees to its alarms. */
	bool heeds_alarm = session->capture && !session->config->ring_bytes;
	struct pollfd watched[] = {
		{ session->signal_fd, POLLIN, 0 },
		{ heeds_alarm ? capture_alarm_fd(session->capture) : -1, POLLIN, 0 },
		{ session->supervisor_fd, POLLIN, 0 },
	};
	struct timespec timeout = { timeout_ns / SECOND, timeout_ns % SECOND };
	ppoll(watched, ARRAY_SIZE(watched), &timeout, NULL);
	session->must_finish |= watched[1].revents != 0;
	if (watched[2].revents)
		on_order(session, supervisor_next_order(session->supervisor_fd));
	struct signalfd_siginfo info;
	while (read(session->signal_fd, &info, sizeof(info)) == sizeof(info))
		on_signal(session, &info);
}

static void tick(struct session *session)
{
	capture_tend(session->capture);
	session->must_finish |= target_has_exited(&session->target);
	report(session);
	if (status_is_visible()) {
		struct capture_totals totals = capture_totals(session->capture);
		status_draw(session->paused, elapsed_ns(session), &totals);
	}
}

static int64_t until_rotation_ns(const struct session *session)
{
	if (!session->config->rotate_ns || session->paused)
		return INT64_MAX;
	return GREATER(session->rotated_ns + session->config->rotate_ns - elapsed_ns(session), 0);
}

static struct error *rotate(struct session *session)
{
	int64_t began_ns = session->rotated_ns;
	session->rotated_ns = elapsed_ns(session);
	struct capture_totals totals;
	TRY(capture_rotate(session->capture, &totals));
	if (totals.reason == END_REQUESTED)
		status_tell_rotation(session->config, session->rotated_ns - began_ns, &totals);
	else
		session->must_finish = true;
	return NULL;
}

static void save_ring(struct session *session)
{
	if (session->paused || !session->must_save)
		return;
	struct saved saved = { 0 };
	const struct save_order order = { session->config->output, .most_bytes = UINT64_MAX };
	status_tell_save(order.path, capture_save_ring(session->capture, &order, &saved), &saved);
	session->must_save = false;
}

static struct error *turn_ring(struct session *session)
{
	if (session->paused || !capture_ring_must_turn(session->capture))
		return NULL;
	struct capture_totals totals;
	TRY(capture_rotate(session->capture, &totals));
	session->must_finish |= totals.reason != END_REQUESTED;
	return NULL;
}

static struct error *record_until_done(struct session *session)
{
	int64_t duration_ns = session->config->duration_ns ?: INT64_MAX;
	for (int64_t left_ns;
	     !session->must_finish && (left_ns = duration_ns - elapsed_ns(session)) > 0;) {
		/* The last recording grows a little, where the next would be a scrap. */
		int64_t rotation_ns = left_ns > session->config->rotate_ns / 2
					      ? until_rotation_ns(session)
					      : INT64_MAX;
		if (!rotation_ns) {
			TRY(rotate(session));
			rotation_ns = until_rotation_ns(session);
		}
		await_event(session, LESSER(LESSER(left_ns, rotation_ns), TICK_NS));
		save_ring(session);
		if (!session->paused)
			trigger_tend(&session->trigger, session->capture);
		TRY(turn_ring(session));
		if (!session->must_finish)
			tick(session);
	}
	return NULL;
}

static struct error *finish(struct session *session)
{
	int64_t length_ns = elapsed_ns(session) - session->rotated_ns;
	if (!session->paused)
		trigger_settle(&session->trigger, session->capture);
	struct error *err = capture_finish(session->capture);
	struct capture_totals totals = capture_totals(session->capture);
	report(session);
	capture_close(TAKE(session->capture));
	status_erase();
	if (session->config->ring_bytes)
		status_tell_ring_ended(session->config);
	else if (!err && session->supervisor_fd != NO_SUPERVISOR)
		status_warn_of_losses(&totals);
	else if (!err)
		status_summarise(session->config->output, length_ns, &totals);
	return err;
}

/* A signal is passed on only now, so that the command's death is not in the recording. */
static void wait_for_command(struct session *session)
{
	while (session->command) {
		if (session->signal_for_command)
			kill(session->command, session->signal_for_command);
		session->signal_for_command = 0;
		await_event(session, 3600 * SECOND);
	}
}

static struct error *prepare(struct session *session)
{
	const struct config *config = session->config;
	TRY(signals_capture(&session->signal_fd, &session->inheritance.signal_mask));
	session->inheritance.file_limit = raise_file_limit();
	TRY(tasks_check_namespace());
	TRY(owner_find(&session->owner));
	if (config->command)
		TRY(command_check(config->command[0], &session->status));
	TRY(target_find(config, &session->target));
	TRY(trigger_init(&session->trigger, config));
	return capture_open(config, &session->owner, &session->target, &session->capture);
}

/* An earlier recording makes way only when nothing is left that could keep this one from starting.
 */
static struct error *start(struct session *session)
{
	const struct config *config = session->config;
	TRY(prepare(session));
	switch_tracing(session, config->paused);
	TRY(config->command ? capture_check_start(session->capture)
			    : capture_publish(session->capture));
	announce(session);
	if (!config->command)
		return NULL;
	TRY(command_start(config->command, &session->owner, &session->inheritance,
			  &session->command));
	capture_note_command(session->capture, session->command);
	return capture_publish(session->capture);
}

static struct error *record(struct session *session)
{
	struct error *err = start(session) ?: record_until_done(session);
	if (err) {
		/* Tracing must not stay on while we wait for the command. */
		capture_close(TAKE(session->capture));
		status_erase();
		return err;
	}
	return finish(session);
}

int session_run(const struct config *config, int supervisor_fd)
{
	SCOPED(session_release)
	struct session session = {
		.config = config, .signal_fd = -1, .supervisor_fd = supervisor_fd, .paused = true
	};
	int failure = error_report(record(&session));
	wait_for_command(&session);
	return session.status ?: failure;
}
