#include "recorder/hosts/host.h"

#include <inttypes.h>

#include "recorder/hosts/copy.h"
#include "recorder/status.h"

/* As long as sshd gives someone to type a password. */
#define LOGIN_NS (120 * SECOND)

void host_init(struct host *host, const struct plan *plan, const struct planned_host *planned,
	       const struct config *config)
{
	*host = (struct host){ .planned = planned,
			       .target = plan_target(plan, planned),
			       .config = config,
			       .channel = NO_CHANNEL,
			       .relay.fd = -1,
			       .receiver = NO_RECEIVER };
}

/* An agent ends by itself when its channel does, and here it is the process that we started. */
void host_close(struct host *host)
{
	if (host->ssh && !host->planned->is_local)
		ssh_abort(host->ssh, host->state == HOST_CONNECTING);
	host->ssh = 0;
	relay_close(&host->relay, host->planned->name);
	channel_close(&host->channel);
	host->state = HOST_CLOSED;
}

void host_release(struct host *host)
{
	host_close(host);
	receiver_close(&host->receiver);
	free(host->place);
	free(host->missing_target);
	free(host->pids.items);
}

static void tell_where_data_lies(const struct host *host, bool was_running)
{
	static const char plain[] =
		"/._-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	const struct planned_host *planned = host->planned;
	say("%s: %sits data stays in %s on that host", planned->name,
	    was_running ? "its recorder ends by itself, and " : "", host->place);
	if (!planned->is_local && !strchr(planned->destination, ':') && *host->place == '/' &&
	    !host->place[strspn(host->place, plain)])
		say("hint: fetch it with 'scp -r %s:%s %s', and give 'whywait report' that too",
		    planned->destination, host->place, planned->name);
}

void host_fail(struct host *host, struct error *err)
{
	enum host_state state = host->state;
	host_close(host);
	host->has_failed = true;
	receiver_close(&host->receiver);
	status_erase();
	error_report(error_wrap(err, "%s", host->planned->name));
	if (host->was_started && host->place)
		tell_where_data_lies(host, state == HOST_RUNNING);
}

void host_connect(struct host *host, const struct owner *owner)
{
	host->state = HOST_CONNECTING;
	host->connected_ns = monotonic_ns();
	struct error *err =
		ssh_start(host->planned, owner, &host->channel, &host->relay.fd, &host->ssh);
	if (err)
		host_fail(host, err);
}

void host_set_paused(struct host *host, bool paused)
{
	if (host->state != HOST_RUNNING)
		return;
	channel_send(&host->channel, paused ? MESSAGE_PAUSE : MESSAGE_RESUME, NULL);
	host->was_started |= !paused;
}

void host_finish(struct host *host)
{
	host->was_stopped = true;
	if (host->state == HOST_PREPARING || host->state == HOST_RUNNING)
		channel_send(&host->channel, MESSAGE_FINISH, NULL);
	else if (host->state < HOST_PREPARING)
		host_close(host);
}

void host_fetch(struct host *host)
{
	if (host->state != HOST_FINISHED)
		return;
	channel_send(&host->channel, MESSAGE_SEND, NULL);
	host->state = HOST_SENDING;
}

void host_dismiss(struct host *host)
{
	if (host->state != HOST_FINISHED && host->state != HOST_RECEIVED)
		return;
	channel_send(&host->channel, MESSAGE_REMOVE, NULL);
	host->state = host->ssh ? HOST_REMOVING : HOST_CLOSED;
}

static struct error *on_hello(struct host *host, struct fields *fields)
{
	uint64_t protocol = fields_number(fields), format = fields_number(fields);
	AUTO(free) char *version = span_copy(fields_bytes(fields));
	if (protocol != PROTOCOL_VERSION || format > FORMAT_VERSION)
		return error_hint(error_new(ERROR_SYSTEM,
					    "its whywait-record %.32s does not work with "
					    "this one, " WHYWAIT_VERSION,
					    version),
				  "install the same version on both, or add --copy-recorder");
	SCOPED(vector_release) byte_vector arguments = { 0 };
	plan_put_arguments(host->config, host->target, &arguments);
	channel_send(&host->channel, MESSAGE_PREPARE, &arguments);
	host->state = HOST_PREPARING;
	return NULL;
}

static struct error *on_place(struct host *host, struct fields *fields)
{
	free(host->place);
	free(host->missing_target);
	host->place = span_copy(fields_bytes(fields));
	struct span reason = fields_bytes(fields);
	host->missing_target = reason.length ? span_copy(reason) : NULL;
	host->pids.count = 0;
	while (fields_remain(fields) && !fields->overrun)
		VECTOR_PUSH(&host->pids, (uint32_t)fields_number(fields) & INT32_MAX);
	return NULL;
}

static struct error *on_progress(struct host *host, struct fields *fields)
{
	struct progress *progress = &host->progress;
	progress->is_paused = fields_number(fields);
	progress->has_sockets = fields_number(fields);
	progress->target_has_exited = fields_number(fields);
	progress->totals.events.saved = fields_number(fields);
	progress->totals.events.lost = fields_number(fields);
	progress->totals.bytes = fields_number(fields);
	host->state = HOST_RUNNING;
	return NULL;
}

static struct error *on_finished(struct host *host, struct fields *fields)
{
	host->has_failed |= fields_number(fields) != 0;
	host->state = HOST_FINISHED;
	return NULL;
}

static struct error *on_file(struct host *host, struct fields *fields)
{
	return receiver_begin_file(&host->receiver, fields);
}

static struct error *on_chunk(struct host *host, struct fields *fields)
{
	return receiver_add_chunk(&host->receiver, fields);
}

static struct error *on_sent(struct host *host, struct fields *fields)
{
	(void)fields;
	TRY(receiver_finish(&host->receiver));
	host->state = HOST_RECEIVED;
	return NULL;
}

static struct error *on_removed(struct host *host, struct fields *fields)
{
	(void)fields;
	host_close(host);
	return NULL;
}

static const struct handler {
	enum message_type type;
	enum host_state state;
	struct error *(*take)(struct host *host, struct fields *fields);
} handlers[] = {
	{ MESSAGE_HELLO, HOST_GREETED, on_hello },
	{ MESSAGE_PLACE, HOST_PREPARING, on_place },
	{ MESSAGE_PROGRESS, HOST_PREPARING, on_progress },
	{ MESSAGE_PROGRESS, HOST_RUNNING, on_progress },
	{ MESSAGE_FINISHED, HOST_RUNNING, on_finished },
	{ MESSAGE_FILE, HOST_SENDING, on_file },
	{ MESSAGE_CHUNK, HOST_SENDING, on_chunk },
	{ MESSAGE_SENT, HOST_SENDING, on_sent },
	{ MESSAGE_REMOVED, HOST_REMOVING, on_removed },
};

static struct error *dispatch(struct host *host, struct message *message)
{
	if (message->type == MESSAGE_PING)
		return NULL;
	ARRAY_EACH(handler, handlers)
		if (handler->type == message->type && handler->state == host->state)
			return handler->take(host, &message->fields);
	return error_new(ERROR_BAD_TRACE, "it sent an unexpected message, of type %u",
			 message->type);
}

static struct error *offer_copy(struct host *host)
{
	static const char *const machines[] = { "x86_64", "aarch64" };
	ARRAY_EACH(machine, machines) {
		AUTO(free) char *request = text_format("\n" COPY_REQUEST " %s\n", *machine);
		if (!channel_find_line(&host->channel, request))
			continue;
		host->has_copy = true;
		host->connected_ns = monotonic_ns();
		return copy_send(&host->channel, *machine);
	}
	return NULL;
}

static struct error *take_messages(struct host *host)
{
	if (host->state == HOST_CONNECTING && channel_find_line(&host->channel, AGENT_GREETING))
		host->state = HOST_GREETED;
	if (host->state == HOST_CONNECTING && host->planned->may_get_copy && !host->has_copy)
		return offer_copy(host);
	while (host->state != HOST_CONNECTING && host->state != HOST_CLOSED) {
		struct message message;
		TRY(channel_next(&host->channel, &message));
		if (message.type == MESSAGE_NONE)
			break;
		TRY(dispatch(host, &message));
	}
	return NULL;
}

/* What has come whole is kept, whatever happens to the connection then. */
static void lose(struct host *host, struct error *err)
{
	if (host->state < HOST_RECEIVED) {
		host_fail(host, err);
		return;
	}
	enum host_state state = host->state;
	host_close(host);
	status_erase();
	say("warning: %s: %s; a copy of its data may stay in %s on that host", host->planned->name,
	    err->message, host->place ?: "a temporary folder");
	error_free(err);
	if (state == HOST_RECEIVED)
		host->state = state;
}

static bool hear(struct host *host)
{
	if (!channel_read(&host->channel))
		return false;
	struct error *err = take_messages(host);
	if (err)
		lose(host, err);
	return true;
}

static bool is_connected(const struct host *host)
{
	return host->channel.in_fd >= 0;
}

void host_watch(const struct host *host, struct pollfd *watched)
{
	channel_watch(&host->channel, watched);
	watched[2] = (struct pollfd){ host->relay.fd, POLLIN, 0 };
}

void host_tend(struct host *host, const struct pollfd *watched)
{
	if (watched[2].revents)
		relay_read(&host->relay, host->planned->name);
	/* If we were the one who stalled, there is something to read that the poll did not see. */
	if (watched[0].revents || (is_connected(host) && channel_is_silent(&host->channel)))
		hear(host);
	if (!is_connected(host))
		return;
	if (host->state == HOST_CONNECTING) {
		/* A ping would end up in the copy, or be lost to the program that writes it. */
		channel_flush(&host->channel);
		if (monotonic_ns() - host->connected_ns > LOGIN_NS)
			host_fail(host, error_new(ERROR_SYSTEM, "no %s within %" PRId64 " s",
						  host->has_copy ? "answer from the copy" : "login",
						  LOGIN_NS / SECOND));
	} else if (channel_is_silent(&host->channel)) {
		lose(host, error_new(ERROR_SYSTEM, "it has not answered for %" PRId64 " s",
				     SILENCE_NS / SECOND));
	} else {
		channel_tend(&host->channel);
	}
}

void host_note_exit(struct host *host, int status)
{
	host->ssh = 0;
	while (is_connected(host) && hear(host))
		continue;
	if (!is_connected(host))
		return;
	if (host->state == HOST_CONNECTING)
		host_fail(host, ssh_explain(host->planned, status));
	else if (host->was_stopped && !host->was_started)
		host_close(host);
	else if (host->state == HOST_PREPARING)
		host_fail(host, error_new(ERROR_SYSTEM, "its recorder could not start"));
	else
		lose(host, error_new(ERROR_SYSTEM, "the connection was lost"));
}
