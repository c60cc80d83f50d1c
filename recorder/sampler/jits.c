#include "recorder/sampler/jits.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/units.h"
#include "recorder/sampler/objects.h"
#include "recorder/tasks.h"

enum {
	MAX_JITS = 512,
	/* File times and start times are both coarse. */
	CLOCK_SLACK_SECONDS = 2,
};

void jits_note_anonymous_code(struct jits *jits, int32_t pid)
{
	map_intern(&jits->anonymous, pid, 0);
}

void jits_note_exit(struct jits *jits, int32_t pid)
{
	map_remove(&jits->anonymous, pid);
}

void jits_note_sample(struct jits *jits, int32_t pid)
{
	if (map_get(&jits->anonymous, pid) != 0 || jits->sampled.count == MAX_JITS)
		return;
	map_set(&jits->anonymous, pid, 1);
	VECTOR_EACH(jit, &jits->sampled)
		if (jit->pid == pid)
			return;
	AUTO(free) char *status = file_text("/proc/%d/status", pid);
	AUTO(free) char *tmp = text_format("/proc/%d/root/tmp", process_living_thread(pid));
	struct task task;
	if (!status || !task_read(pid, pid, &task))
		return;
	struct jit jit = {
		.pid = pid,
		.inner_pid = (int32_t)status_number(status, "\nNSpid:", pid),
		.user = (uid_t)status_number(status, "\nUid:", -1),
		.started = time(NULL) - (monotonic_ns() - task_start_ns(&task)) / SECOND,
		.tmp_fd = open(tmp, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
	};
	if (jit.tmp_fd >= 0)
		VECTOR_PUSH(&jits->sampled, jit);
}

/* Anyone may write in /tmp, and an earlier process with this pid may have left its file. */
static bool is_its_own(const struct jit *jit, const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_uid == jit->user && status->st_nlink == 1 &&
	       status->st_mtime >= jit->started - CLOCK_SLACK_SECONDS;
}

size_t jits_copy(const struct jits *jits, struct output *output)
{
	size_t missing = 0;
	VECTOR_EACH(jit, &jits->sampled) {
		AUTO(free) char *theirs = text_format("perf-%d.map", jit->inner_pid);
		AUTO(close)
		int handle = openat(jit->tmp_fd, theirs, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		struct stat status;
		if (handle < 0 || fstat(handle, &status) != 0 || !is_its_own(jit, &status))
			continue;
		AUTO(close) int fd = open_for_reading(handle);
		AUTO(free) char *ours = text_format(FORMAT_JIT_FILE, jit->pid);
		missing += fd < 0 || !output_copy(output, ours, fd, status.st_size);
	}
	return missing;
}

void jits_release(struct jits *jits)
{
	VECTOR_EACH(jit, &jits->sampled)
		close(jit->tmp_fd);
	free(jits->sampled.items);
	map_release(&jits->anonymous);
}
