#include "recorder/hosts/fleet.h"

#include "common/map.h"
#include "recorder/status.h"

static struct error *write_list(const struct fleet *fleet, enum host_state state)
{
	AUTO(free) char *list = text_copy("");
	VECTOR_EACH(host, &fleet->hosts)
		if (host->state == state)
			text_append(&list, "%s\n", host->planned->name);
	ssize_t length = (ssize_t)strlen(list);
	if (pwrite(fleet->list_fd, list, length, 0) != length ||
	    ftruncate(fleet->list_fd, length) != 0 || fsync(fleet->list_fd) != 0)
		return error_from_errno("cannot write '%s/" FORMAT_HOSTS_FILE "'",
					fleet->folder.path);
	return NULL;
}

struct error *fleet_open(struct fleet *fleet, const struct config *config,
			 const struct owner *owner)
{
	TRY(plan_make(config, &fleet->plan));
	VECTOR_EACH(planned, &fleet->plan.hosts) {
		VECTOR_RESERVE(&fleet->hosts, 1);
		host_init(&fleet->hosts.items[fleet->hosts.count++], &fleet->plan, planned, config);
	}
	TRY(folder_create(config->output, owner, &fleet->folder));
	/* With the list, the next run knows what a kill has left to be ours. */
	TRY(folder_add_plain_file(&fleet->folder, FORMAT_HOSTS_FILE, &fleet->list_fd));
	TRY(write_list(fleet, HOST_QUEUED));
	VECTOR_EACH(host, &fleet->hosts)
		TRY(receiver_open(&host->receiver, &fleet->folder, host->planned->name,
				  config->max_bytes));
	return NULL;
}

void fleet_close(struct fleet *fleet)
{
	VECTOR_EACH(host, &fleet->hosts)
		host_release(host);
	free(fleet->hosts.items);
	if (fleet->list_fd >= 0 && !fleet->folder.is_published)
		unlinkat(fleet->folder.fd, FORMAT_HOSTS_FILE, 0);
	close_on_exit(&fleet->list_fd);
	folder_close(&fleet->folder);
	plan_release(&fleet->plan);
	*fleet = NO_FLEET;
}

size_t fleet_count(const struct fleet *fleet, enum host_state first, enum host_state last)
{
	size_t count = 0;
	VECTOR_EACH(host, &fleet->hosts)
		count += host->state >= first && host->state <= last;
	return count;
}

struct capture_totals fleet_totals(const struct fleet *fleet, enum host_state first,
				   enum host_state last)
{
	struct capture_totals sum = { 0 };
	VECTOR_EACH(host, &fleet->hosts) {
		if (host->state < first || host->state > last)
			continue;
		sum.events.saved += host->progress.totals.events.saved;
		sum.events.lost += host->progress.totals.events.lost;
		sum.bytes += host->progress.totals.bytes;
	}
	return sum;
}

static bool is_found_anywhere(const struct fleet *fleet, const struct planned_target *target)
{
	VECTOR_EACH(host, &fleet->hosts)
		if (host->state == HOST_RUNNING && host->target == target && !host->missing_target)
			return true;
	return false;
}

/* One number is unrelated processes on two hosts. */
static struct error *refuse_shared_pid(const struct fleet *fleet)
{
	SCOPED(map_release) struct map host_by_pid = { 0 };
	VECTOR_EACH(host, &fleet->hosts) {
		if (host->state != HOST_RUNNING || host->target != &fleet->plan.target)
			continue;
		VECTOR_EACH(pid, &host->pids) {
			const struct host *first = &fleet->hosts.items[map_intern(
				&host_by_pid, *pid, host - fleet->hosts.items)];
			if (first != host)
				return error_hint(
					error_new(ERROR_USAGE, "both %s and %s have a pid %u",
						  first->planned->name, host->planned->name, *pid),
					"say which, as in -p %s:%u", first->planned->name, *pid);
		}
	}
	return NULL;
}

struct error *fleet_check(const struct fleet *fleet)
{
	TRY(refuse_shared_pid(fleet));
	VECTOR_EACH(host, &fleet->hosts)
		if (host->state == HOST_RUNNING && !is_found_anywhere(fleet, host->target))
			return error_hint(
				error_new(ERROR_SYSTEM, "%s on %s", host->missing_target,
					  host->target == &fleet->plan.target
						  ? "any host"
						  : host->planned->name),
				"'ps -eLo pid,comm,cgroup' there lists what can be a target");
	VECTOR_EACH(host, &fleet->hosts) {
		if (host->state == HOST_RUNNING && host->missing_target)
			say("%s: %s, so it is recorded without a target", host->planned->name,
			    host->missing_target);
		if (host->state == HOST_RUNNING && !host->progress.has_sockets)
			say("warning: %s: sockets are not recorded there, so a report cannot join "
			    "it "
			    "to other hosts; that needs BPF, and 'whywait-record --check' there "
			    "says what is missing",
			    host->planned->name);
	}
	return NULL;
}

bool fleet_targets_have_exited(const struct fleet *fleet)
{
	bool any_has = false;
	VECTOR_EACH(host, &fleet->hosts) {
		if (!host->target->option || strcmp(host->target->option, "--pid") != 0 ||
		    host->missing_target)
			continue;
		if (host->state == HOST_RUNNING)
			return false;
		any_has |= host->progress.target_has_exited;
	}
	return any_has;
}

void fleet_tell_early_stops(struct fleet *fleet)
{
	VECTOR_EACH(host, &fleet->hosts) {
		if (host->state != HOST_FINISHED || host->was_stopped)
			continue;
		host->was_stopped = true;
		status_erase();
		say("warning: %s has stopped recording%s; the others go on, but a report on all "
		    "covers only the time up to now",
		    host->planned->name,
		    host->progress.target_has_exited ? ", since its target has exited" : "");
	}
}

struct error *fleet_publish(struct fleet *fleet)
{
	VECTOR_EACH(host, &fleet->hosts)
		if (host->state != HOST_RECEIVED)
			receiver_close(&host->receiver);
	TRY(write_list(fleet, HOST_RECEIVED));
	TRY(folder_verify(&fleet->folder));
	TRY(folder_publish(&fleet->folder));
	VECTOR_EACH(host, &fleet->hosts)
		if (host->state == HOST_RECEIVED)
			TRY(folder_publish(&host->receiver.folder));
	return NULL;
}
