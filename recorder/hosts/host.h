/* The controller's dealings with one host. A host that fails says why, and affects no other. */
#pragma once

#include "recorder/hosts/receiver.h"
#include "recorder/hosts/relay.h"
#include "recorder/hosts/ssh.h"
#include "recorder/supervisor.h"

/* In the order that a host goes through them. */
enum host_state {
	HOST_QUEUED,
	HOST_CONNECTING,
	HOST_GREETED,
	HOST_PREPARING,
	HOST_RUNNING, /* Recording, or paused. */
	HOST_FINISHED,
	HOST_SENDING,
	HOST_RECEIVED,
	HOST_REMOVING,
	HOST_CLOSED,
};

enum {
	HOST_WATCHED_FDS = 3
};

struct host {
	const struct planned_host *planned;
	const struct planned_target *target;
	const struct config *config;
	enum host_state state;
	pid_t ssh; /* 0 unless it is running. */
	int64_t connected_ns;
	bool has_copy; /* The static recorder has been sent to it, or is on its way. */
	struct channel channel;
	struct relay relay;
	struct receiver receiver;

	char *place;          /* The folder on the host; or NULL. */
	char *missing_target; /* Why it has none, though one was given; or NULL. */
	index_vector pids;    /* Those of its target that it has. */
	struct progress progress;
	bool was_started, was_stopped;
	bool has_failed;
};

void host_init(struct host *host, const struct plan *plan, const struct planned_host *planned,
	       const struct config *config);
void host_release(struct host *host);

void host_connect(struct host *host, const struct owner *owner);
/* Each does nothing to a host that is not in a state for it. */
void host_set_paused(struct host *host, bool paused);
void host_finish(struct host *host);
void host_fetch(struct host *host);
/* Its recording is safe here, or not wanted, so it may delete its own. */
void host_dismiss(struct host *host);
/* Consumes and prints err, with where the host's data lies, and ends the connection. */
void host_fail(struct host *host, struct error *err);
/* Ends the connection without a word. */
void host_close(struct host *host);

/* Fills HOST_WATCHED_FDS entries. Call host_tend after each poll, and at least once a second. */
void host_watch(const struct host *host, struct pollfd *watched);
void host_tend(struct host *host, const struct pollfd *watched);
/* The status is from waitpid. */
void host_note_exit(struct host *host, int status);
