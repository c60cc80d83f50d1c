#include "recorder/target.h"

#include <fnmatch.h>
#include <fts.h>

#include "common/files.h"
#include "common/text.h"
#include "common/thread_name.h"

static struct error *find_pids(const pid_vector *pids, struct target *target)
{
	SCOPED(vector_release) pid_vector gone = { 0 };
	VECTOR_EACH(pid, pids) {
		/* The id of any thread stands for its process. */
		int32_t process = task_process(*pid);
		struct task leader;
		if (!task_read(process, process, &leader) ||
		    !process_is_alive(process, leader.start_ticks)) {
			VECTOR_PUSH(&gone, *pid);
			continue;
		}
		VECTOR_PUSH(&target->leaders, leader);
		text_append(&target->text, "%s%d", target->text ? "," : "", process);
	}
	if (gone.items && !target->leaders.count)
		return error_hint(error_new(ERROR_SYSTEM, "no process has pid %d", gone.items[0]),
				  "find it with 'pgrep -l NAME', or use --comm NAME");
	/* A server may replace a worker between pgrep and now. */
	VECTOR_EACH(pid, &gone)
		say("warning: no process has pid %d; recording the rest", *pid);
	return NULL;
}

static struct error *find_comm(const char *glob)
{
	SCOPED(vector_release) task_vector tasks = { 0 };
	tasks_of_machine(&tasks);
	VECTOR_EACH(task, &tasks)
		if (task->pid != getpid() && fnmatch(glob, task->name, 0) == 0)
			return NULL;
	return error_hint(error_new(ERROR_SYSTEM, "no process or thread is named '%s'", glob),
			  "'ps -eLo comm' lists the names, which the kernel cuts to 15 characters");
}

static void list_cgroup(char *folder, pid_vector *pids)
{
	FTS *walk = fts_open((char *[]){ folder, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_D)
			continue;
		AUTO(free) char *text = file_text("%s/cgroup.procs", entry->fts_path);
		char *at = text;
		for (long pid; text && (pid = strtol(at, &at, 10)) > 0;)
			if (pid != getpid())
				VECTOR_PUSH(pids, (int32_t)pid);
	}
	if (walk)
		fts_close(walk);
}

static struct error *find_cgroup(const struct config *config, struct target *target)
{
	static const char *const roots[] = { "", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/",
					     "/sys/fs/cgroup/systemd/", "/sys/fs/cgroup/cpu/" };
	ARRAY_EACH(root, roots) {
		AUTO(free) char *list = text_format("%s%s/cgroup.procs", *root, config->cgroup);
		if (!target->text && access(list, R_OK) == 0)
			target->text = text_format("%s%s", *root, config->cgroup);
	}
	if (!target->text)
		return error_hint(
			error_new(ERROR_SYSTEM, "there is no cgroup '%s'", config->cgroup),
			"/proc/PID/cgroup gives the path of a process's cgroup");
	SCOPED(vector_release) pid_vector pids = { 0 };
	list_cgroup(target->text, &pids);
	if (!pids.count && !config->command)
		return error_hint(
			error_new(ERROR_SYSTEM, "no process is in the cgroup '%s'", target->text),
			"start the service first");
	return NULL;
}

struct error *target_find(const struct config *config, struct target *target)
{
	if (config->pids.count) {
		target->kind = TARGET_PIDS;
		return find_pids(&config->pids, target);
	}
	if (config->cgroup) {
		target->kind = TARGET_CGROUP;
		return find_cgroup(config, target);
	}
	if (config->comm) {
		target->kind = TARGET_COMM;
		target->text = text_copy(config->comm);
		/* A command may yet start a process of that name. */
		return config->command ? NULL : find_comm(config->comm);
	}
	target->kind = config->command ? TARGET_COMMAND : TARGET_EVERYTHING;
	for (char **word = config->command; word && *word; word++)
		text_append(&target->text, "%s%s", target->text ? " " : "", *word);
	return NULL;
}

void target_release(struct target *target)
{
	free(target->text);
	free(target->leaders.items);
	map_release(&target->known_pids);
}

void target_new_pids(struct target *target, pid_vector *pids)
{
	SCOPED(vector_release) pid_vector members = { 0 };
	if (target->kind == TARGET_CGROUP)
		list_cgroup(target->text, &members);
	VECTOR_EACH(leader, &target->leaders)
		VECTOR_PUSH(&members, leader->pid);

	struct map earlier = target->known_pids;
	target->known_pids = (struct map){ 0 };
	VECTOR_EACH(pid, &members) {
		if (map_get(&earlier, *pid) == NO_INDEX)
			VECTOR_PUSH(pids, *pid);
		map_set(&target->known_pids, *pid, 0);
	}
	map_release(&earlier);
}

struct map target_present_pids(const struct target *target)
{
	struct map pids = { 0 };
	MAP_EACH(pid, &target->known_pids)
		map_set(&pids, pid->key, 0);
	SCOPED(vector_release) task_vector tasks = { 0 };
	if (target->kind == TARGET_COMM)
		tasks_of_machine(&tasks);
	VECTOR_EACH(task, &tasks)
		if (!task->in_kernel && thread_name_matches(target->text, task->name))
			map_set(&pids, task->pid, 0);
	return pids;
}

bool target_has_exited(const struct target *target)
{
	VECTOR_EACH(leader, &target->leaders)
		if (process_is_alive(leader->pid, leader->start_ticks))
			return false;
	return target->kind == TARGET_PIDS;
}
