#include "recorder/budget.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/statvfs.h>

#include "common/units.h"

/* Left over for the last sections of the meta file. */
#define CLOSING_BYTES (8 * KIB)
#define LEAST_ROOM_BYTES (64 * KIB)

static uint64_t free_bytes(int fd)
{
	struct statvfs status;
	/* Some file systems, such as ramfs, report no size at all. */
	if (fstatvfs(fd, &status) != 0 || !status.f_blocks)
		return UINT64_MAX;
	return (uint64_t)status.f_bavail * status.f_frsize;
}

static uint64_t slack_bytes(const struct budget *budget)
{
	return LESSER(budget->max_bytes / 4, 32 * MIB);
}

struct error *budget_init(struct budget *budget, int folder_fd, uint64_t max_bytes, size_t writers)
{
	budget->folder_fd = folder_fd;
	budget->max_bytes = max_bytes - CLOSING_BYTES;
	budget->keep_free_bytes = LESSER(free_bytes(folder_fd) / 4, 256 * MIB);
	budget->grace_bytes = LESSER(slack_bytes(budget), budget->keep_free_bytes / 2) / writers;
	budget->alarm_fd = eventfd(0, EFD_CLOEXEC);
	return budget->alarm_fd < 0 ? error_from_errno("cannot make an eventfd") : NULL;
}

static void sound_alarm(struct budget *budget, enum end_reason reason)
{
	enum end_reason none = END_REQUESTED;
	if (atomic_compare_exchange_strong(&budget->reason, &none, reason))
		eventfd_write(budget->alarm_fd, 1);
}

bool budget_spend(struct budget *budget, uint64_t bytes, uint64_t *grace_used)
{
	uint64_t used = atomic_fetch_add(&budget->used_bytes, bytes) + bytes;
	if (used > budget->max_bytes - slack_bytes(budget))
		sound_alarm(budget, END_SIZE_LIMIT);
	if (free_bytes(budget->folder_fd) < budget->keep_free_bytes + bytes)
		sound_alarm(budget, END_DISK_FULL);
	if (budget->reason == END_REQUESTED)
		return true;
	if (used > budget->max_bytes || *grace_used > budget->grace_bytes) {
		atomic_fetch_sub(&budget->used_bytes, bytes);
		return false;
	}
	*grace_used += bytes;
	return true;
}

bool budget_disk_is_full(const struct budget *budget)
{
	return budget->reason == END_DISK_FULL || free_bytes(budget->folder_fd) < LEAST_ROOM_BYTES;
}

bool budget_has_room_for_copy(const struct budget *budget, uint64_t bytes)
{
	return budget->reason == END_REQUESTED &&
	       budget->used_bytes + bytes <= budget->max_bytes / 4 * 3 &&
	       free_bytes(budget->folder_fd) >= budget->keep_free_bytes + 2 * bytes;
}

void budget_fail(struct budget *budget, const struct error *err)
{
	bool full = err->code == ENOSPC || err->code == EDQUOT || err->code == EFBIG;
	sound_alarm(budget, full ? END_DISK_FULL : END_IO_ERROR);
}
