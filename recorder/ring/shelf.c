#include "recorder/ring/shelf.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "common/text.h"

struct shelf *shelf_new(void)
{
	struct shelf *shelf = NEW(struct shelf);
	pthread_mutex_init(&shelf->lock, NULL);
	return shelf;
}

void shelf_free(struct shelf *shelf)
{
	if (!shelf)
		return;
	VECTOR_EACH(file, &shelf->files) {
		free(file->name);
		close(file->fd);
	}
	free(shelf->files.items);
	free(shelf);
}

static bool keep(struct shelf *shelf, const char *name, struct shelved_file file)
{
	file.fd = fcntl(file.fd, F_DUPFD_CLOEXEC, 0);
	if (file.fd < 0)
		return false;
	file.name = text_copy(name);
	pthread_mutex_lock(&shelf->lock);
	VECTOR_PUSH(&shelf->files, file);
	pthread_mutex_unlock(&shelf->lock);
	return true;
}

struct error *shelf_add(struct shelf *shelf, const char *name, int *fd_out)
{
	*fd_out = memfd_create("whywait-ring", MFD_CLOEXEC);
	if (*fd_out < 0 || !keep(shelf, name, (struct shelved_file){ .fd = *fd_out }))
		return error_from_errno("cannot make the file '%s' in memory", name);
	return NULL;
}

bool shelf_hold_foreign(struct shelf *shelf, const char *name, int fd, uint64_t size)
{
	return keep(shelf, name,
		    (struct shelved_file){ .fd = fd, .is_foreign = true, .size = size });
}

int shelf_find(const struct shelf *shelf, const char *name)
{
	VECTOR_EACH(file, &shelf->files)
		if (strcmp(file->name, name) == 0)
			return file->fd;
	return -1;
}
