#include "recorder/hosts/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "recorder/hosts/sender.h"
#include "recorder/occupant.h"
#include "recorder/session.h"
#include "recorder/signals.h"
#include "recorder/supervisor.h"

struct agent {
	struct channel channel;
	struct sender sender;
	byte_vector fields;
	int signal_fd;

	VECTOR(char *) arguments;
	struct config config;
	struct owner owner;
	char *folder;
	pid_t recorder; /* 0 unless it is running. */
	int recorder_fd;
	struct progress progress;
	bool is_done;
};

static void agent_release(struct agent *agent)
{
	channel_close(&agent->channel);
	sender_release(&agent->sender);
	free(agent->fields.items);
	close_on_exit(&agent->signal_fd);
	config_release(&agent->config);
	VECTOR_EACH(argument, &agent->arguments)
		free(*argument);
	free(agent->arguments.items);
	owner_release(&agent->owner);
	free(agent->folder);
	close_on_exit(&agent->recorder_fd);
}

static struct error *read_config(struct agent *agent, struct fields *fields)
{
	VECTOR_PUSH(&agent->arguments, text_copy("whywait-record"));
	while (fields_remain(fields) && !fields->overrun)
		VECTOR_PUSH(&agent->arguments, span_copy(fields_bytes(fields)));
	VECTOR_PUSH(&agent->arguments, NULL);
	struct config *config = &agent->config;
	TRY(config_parse((int)agent->arguments.count - 1, agent->arguments.items, config));
	if (config->command || config->hosts.count || config->ring_bytes || config->rotate_ns)
		return error_new(ERROR_USAGE, AGENT_OPTION " makes only one plain recording");
	config->paused = true;
	return NULL;
}

/* It belongs to the user who logged in, who may have to fetch it by hand. */
static struct error *make_folder(struct agent *agent)
{
	const char *place = path_for_temporaries();
	AUTO(free) char *real = realpath(place, NULL);
	AUTO(free) char *path = text_format("%s/whywait-XXXXXX", real ?: place);
	if (!mkdtemp(path))
		return error_from_errno("cannot make a folder in '%s'", place);
	agent->config.output = agent->folder = TAKE(path);
	if (agent->owner.is_other && lchown(agent->folder, agent->owner.uid, agent->owner.gid) != 0)
		return error_from_errno("cannot give '%s' away", agent->folder);
	return NULL;
}

/* Only the controller knows whether another host has the target. */
static void tell_place(struct agent *agent)
{
	struct config *config = &agent->config;
	SCOPED(target_release) struct target target = { 0 };
	AUTO(error_free) struct error *err = target_find(config, &target);
	if (err) {
		config->pids.count = 0;
		config->cgroup = NULL;
		free(TAKE(config->comm));
	}
	fields_put_text(&agent->fields, agent->folder);
	fields_put_text(&agent->fields, err ? err->message : "");
	VECTOR_EACH(pid, &config->pids)
		if (kill(*pid, 0) == 0 || errno == EPERM)
			fields_put_number(&agent->fields, *pid);
	channel_send(&agent->channel, MESSAGE_PLACE, &agent->fields);
}

static void run_recorder(struct agent *agent, int supervisor_fd)
{
	int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	dup2(null_fd, STDIN_FILENO);
	dup2(null_fd, STDOUT_FILENO);
	close(agent->recorder_fd);
	exit(session_run(&agent->config, supervisor_fd));
}

static struct error *prepare(struct agent *agent, struct fields *fields)
{
	TRY(read_config(agent, fields));
	TRY(owner_find(&agent->owner));
	TRY(make_folder(agent));
	tell_place(agent);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return error_from_errno("cannot start the recorder");
	agent->recorder_fd = ends[0];
	AUTO(close) int supervisor_fd = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return error_from_errno("cannot start the recorder");
	if (pid == 0)
		run_recorder(agent, supervisor_fd);
	agent->recorder = pid;
	/* The folder is its owner's to change, so root must not read or remove anything in it. */
	return owner_become(&agent->owner) ? NULL : error_from_errno("cannot give up root");
}

static struct error *remove_folder(struct agent *agent)
{
	AUTO(free) char *folder = TAKE(agent->folder);
	return folder ? occupant_remove(AT_FDCWD, folder) : NULL;
}

static struct error *obey(struct agent *agent, struct message *message)
{
	bool is_finished = agent->folder && !agent->recorder && !agent->sender.folder;
	if (message->type == MESSAGE_PREPARE && !agent->arguments.count)
		return prepare(agent, &message->fields);
	if (message->type == MESSAGE_RESUME)
		supervisor_order(agent->recorder_fd, ORDER_RESUME);
	if (message->type == MESSAGE_PAUSE)
		supervisor_order(agent->recorder_fd, ORDER_PAUSE);
	if (message->type == MESSAGE_FINISH)
		supervisor_order(agent->recorder_fd, ORDER_FINISH);
	if (message->type == MESSAGE_SEND && is_finished)
		return sender_start(&agent->sender, agent->folder);
	if (message->type == MESSAGE_REMOVE && is_finished) {
		TRY(remove_folder(agent));
		channel_send(&agent->channel, MESSAGE_REMOVED, NULL);
		agent->is_done = true;
	}
	return NULL;
}

static struct error *hear_controller(struct agent *agent)
{
	channel_read(&agent->channel);
	for (;;) {
		struct message message;
		TRY(channel_next(&agent->channel, &message));
		if (message.type == MESSAGE_NONE)
			break;
		TRY(obey(agent, &message));
	}
	agent->is_done |= agent->channel.has_ended || channel_is_silent(&agent->channel);
	return NULL;
}

static void pass_on_progress(struct agent *agent)
{
	const struct progress *progress = &agent->progress;
	while (supervisor_next_report(agent->recorder_fd, &agent->progress)) {
		const uint64_t numbers[] = {
			progress->is_paused,          progress->has_sockets,
			progress->target_has_exited,  progress->totals.events.saved,
			progress->totals.events.lost, progress->totals.bytes,
		};
		ARRAY_EACH(number, numbers)
			fields_put_number(&agent->fields, *number);
		channel_send(&agent->channel, MESSAGE_PROGRESS, &agent->fields);
	}
}

static void reap_recorder(struct agent *agent, int flags)
{
	int status;
	if (!agent->recorder || waitpid(agent->recorder, &status, flags) != agent->recorder)
		return;
	agent->recorder = 0;
	pass_on_progress(agent);
	if (WIFSIGNALED(status))
		say("the recorder was ended by signal %d", WTERMSIG(status));
	agent->is_done |= !agent->progress.has_started;
	if (!agent->progress.has_started)
		return;
	fields_put_number(&agent->fields, status != 0);
	channel_send(&agent->channel, MESSAGE_FINISHED, &agent->fields);
}

/* A signal ends the recording, which is then still handed over. */
static void hear_signals(struct agent *agent)
{
	struct signalfd_siginfo info;
	while (read(agent->signal_fd, &info, sizeof(info)) == sizeof(info))
		if (info.ssi_signo == SIGCHLD)
			reap_recorder(agent, WNOHANG);
		else if (info.ssi_signo != SIGUSR1 && info.ssi_signo != SIGUSR2)
			supervisor_order(agent->recorder_fd, ORDER_FINISH);
}

static struct error *serve(struct agent *agent)
{
	sigset_t earlier_mask;
	TRY(signals_capture(&agent->signal_fd, &earlier_mask));
	channel_open(&agent->channel, STDIN_FILENO, STDOUT_FILENO);
	channel_put(&agent->channel, AGENT_GREETING, strlen(AGENT_GREETING));
	fields_put_number(&agent->fields, PROTOCOL_VERSION);
	fields_put_number(&agent->fields, FORMAT_VERSION);
	fields_put_text(&agent->fields, WHYWAIT_VERSION);
	channel_send(&agent->channel, MESSAGE_HELLO, &agent->fields);
	while (!agent->is_done) {
		bool can_send = agent->sender.folder && !agent->channel.out.count;
		struct pollfd watched[4] = { { agent->signal_fd, POLLIN, 0 },
					     { agent->recorder ? agent->recorder_fd : -1, POLLIN,
					       0 } };
		channel_watch(&agent->channel, watched + 2);
		poll(watched, ARRAY_SIZE(watched), can_send ? 0 : PING_NS / MILLISECOND);
		pass_on_progress(agent);
		if (watched[1].revents & POLLHUP)
			reap_recorder(agent, 0);
		hear_signals(agent);
		TRY(hear_controller(agent));
		if (can_send)
			TRY(sender_step(&agent->sender, &agent->channel));
		channel_tend(&agent->channel);
	}
	return NULL;
}

int agent_run(void)
{
	if (isatty(STDIN_FILENO))
		return error_report(error_new(ERROR_USAGE, AGENT_OPTION
					      " is for 'whywait record --hosts' to give"));
	SCOPED(agent_release)
	struct agent agent = {
		.channel = NO_CHANNEL, .sender = NO_SENDER, .signal_fd = -1, .recorder_fd = -1
	};
	int status = error_report(serve(&agent));
	supervisor_order(agent.recorder_fd, ORDER_FINISH);
	reap_recorder(&agent, 0);
	return agent.progress.has_started ? status : error_report(remove_folder(&agent)) ?: status;
}
