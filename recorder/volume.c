#include "recorder/volume.h"

#include <fcntl.h>

#include "common/files.h"
#include "common/units.h"
#include "recorder/ring/shelf.h"

/* The flusher comes after 30 s, and a short recording need not touch the disk at all. */
#define FIRST_WRITE_BACK_NS (15 * SECOND)
#define WRITE_BACK_NS (2 * SECOND)

static struct volume *volume_new(void)
{
	struct volume *volume = NEW(struct volume);
	volume->folder = NO_FOLDER;
	volume->budget.alarm_fd = volume->meta.file.fd = -1;
	return volume;
}

struct error *volume_open(const struct config *config, const struct owner *owner,
			  struct volume **volume_out)
{
	AUTO(volume_close) struct volume *volume = volume_new();
	volume->written_back_ns = monotonic_ns() + FIRST_WRITE_BACK_NS - WRITE_BACK_NS;
	if (config->ring_bytes)
		volume->folder.shelf = shelf_new();
	else
		TRY(folder_create(config->output, owner, &volume->folder));
	*volume_out = TAKE(volume);
	return NULL;
}

struct error *volume_begin(struct volume *volume, const struct config *config,
			   const struct buffer_layout *layout)
{
	size_t writers = layout->cpus.count + !config->no_stacks + 1 /* Marks. */;
	TRY(budget_init(&volume->budget, volume->folder.fd, config->ring_bytes ?: config->max_bytes,
			writers));
	return meta_open(&volume->meta, &volume->folder, &volume->budget, layout);
}

struct error *volume_check_start(struct volume *volume)
{
	if (volume->folder.shelf)
		return NULL;
	if (volume->failure)
		return TAKE(volume->failure);
	if (budget_disk_is_full(&volume->budget))
		return error_new(ERROR_SYSTEM, "the disk is full");
	return NULL;
}

struct error *volume_snapshot(const struct volume *volume, struct volume **snapshot_out)
{
	AUTO(volume_close) struct volume *snapshot = volume_new();
	snapshot->folder.shelf = shelf_new();
	TRY(shelf_snapshot(volume->folder.shelf, snapshot->folder.shelf));
	snapshot->from_ns = volume->from_ns;
	snapshot->budget.reason = volume->budget.reason;
	*snapshot_out = TAKE(snapshot);
	return NULL;
}

void volume_close(struct volume *volume)
{
	if (!volume)
		return;
	meta_close(&volume->meta);
	close_on_exit(&volume->budget.alarm_fd);
	folder_close(&volume->folder);
	free(volume->outcomes.items);
	error_free(volume->failure);
	free(volume);
}

void volume_note(struct volume *volume, struct error *err)
{
	if (!err)
		return;
	budget_fail(&volume->budget, err);
	if (volume->failure)
		error_free(err);
	else
		volume->failure = err;
}

void volume_write_back(struct volume *volume)
{
	if (volume->folder.shelf || monotonic_ns() < volume->written_back_ns + WRITE_BACK_NS)
		return;
	volume->written_back_ns = monotonic_ns();
	AUTO(closedir)
	DIR *files = fdopendir(openat(volume->folder.fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	for (const char *name; (name = folder_next(files));) {
		AUTO(close)
		int fd = openat(volume->folder.fd, name,
				O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		if (fd >= 0)
			sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	}
}
