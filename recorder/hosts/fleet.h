/* All the hosts, and the folder that gathers their recordings. */
#pragma once

#include "recorder/hosts/host.h"

struct fleet {
	struct plan plan;
	VECTOR(struct host) hosts; /* As in the plan. */
	struct folder folder;
	int list_fd; /* The file that names the hosts' folders. */
};
#define NO_FLEET ((struct fleet){ .folder = NO_FOLDER, .list_fd = -1 })

/* Makes the folders, and connects to no host yet. Close the fleet even on failure. */
struct error *fleet_open(struct fleet *fleet, const struct config *config,
			 const struct owner *owner) MUST_CHECK;
/* Unless it was published, the folder is removed. */
void fleet_close(struct fleet *fleet);

/* How many hosts are in these states, or between them. */
size_t fleet_count(const struct fleet *fleet, enum host_state first, enum host_state last);
/* Of the hosts that are in these states, or between them. */
struct capture_totals fleet_totals(const struct fleet *fleet, enum host_state first,
				   enum host_state last);
/*
 * Fails if a target was found on none of the hosts that it is for, or a pid on several. Warns of
 * lesser lacks.
 */
struct error *fleet_check(const struct fleet *fleet) MUST_CHECK;
/* Whether the processes given with -p have exited, on every host that is left. */
bool fleet_targets_have_exited(const struct fleet *fleet);
/* Warns, once for each, of the hosts that have stopped by themselves. */
void fleet_tell_early_stops(struct fleet *fleet);
/* Puts the folder at its path, with the recordings that were received. There must be one. */
struct error *fleet_publish(struct fleet *fleet) MUST_CHECK;
