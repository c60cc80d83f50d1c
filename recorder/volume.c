#include "recorder/volume.h"

struct error *volume_open(const struct config *config, const struct owner *owner,
			  struct volume **volume_out)
{
	AUTO(volume_close) struct volume *volume = NEW(struct volume);
	volume->folder.fd = volume->budget.alarm_fd = volume->meta.file.fd = -1;
	TRY(folder_create(config->output, owner, &volume->folder));
	*volume_out = TAKE(volume);
	return NULL;
}

struct error *volume_begin(struct volume *volume, const struct config *config,
			   const struct buffer_layout *layout)
{
	size_t writers = layout->cpus.count + !config->no_stacks + 1 /* Marks. */;
	TRY(budget_init(&volume->budget, volume->folder.fd, config->max_bytes, writers));
	return meta_open(&volume->meta, &volume->folder, &volume->budget, layout);
}

void volume_close(struct volume *volume)
{
	if (!volume)
		return;
	meta_close(&volume->meta);
	close_on_exit(&volume->budget.alarm_fd);
	close_on_exit(&volume->folder.fd);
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
