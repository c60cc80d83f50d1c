#include "recorder/ring/shelf.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/text.h"

struct shelf *shelf_new(void)
{
	struct shelf *shelf = NEW(struct shelf);
	pthread_mutex_init(&shelf->lock, NULL);
	return shelf;
}

static void file_release(struct shelved_file *file)
{
	free(file->name);
	close(file->fd);
}

void shelf_free(struct shelf *shelf)
{
	if (!shelf)
		return;
	VECTOR_EACH(file, &shelf->files)
		file_release(file);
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
	struct shelved_file *earlier = shelf_find(shelf, name);
	if (earlier) {
		file_release(earlier);
		*earlier = file;
	} else {
		VECTOR_PUSH(&shelf->files, file);
	}
	pthread_mutex_unlock(&shelf->lock);
	return true;
}

struct error *shelf_add(struct shelf *shelf, const char *name, int *fd_out)
{
	*fd_out = memfd_create("whywait-ring", MFD_CLOEXEC);
	if (*fd_out < 0 || !shelf_hold(shelf, name, *fd_out))
		return error_from_errno("cannot make the file '%s' in memory", name);
	return NULL;
}

bool shelf_hold(struct shelf *shelf, const char *name, int fd)
{
	return keep(shelf, name, (struct shelved_file){ .fd = fd, .size = UINT64_MAX });
}

bool shelf_hold_foreign(struct shelf *shelf, const char *name, int fd, uint64_t size)
{
	return keep(shelf, name,
		    (struct shelved_file){ .fd = fd, .is_foreign = true, .size = size });
}

struct error *shelf_snapshot(struct shelf *shelf, struct shelf *snapshot)
{
	struct error *err = NULL;
	pthread_mutex_lock(&shelf->lock);
	for (size_t i = 0; !err && i < shelf->files.count; i++) {
		struct shelved_file file = shelf->files.items[i];
		struct stat status;
		if (!file.is_foreign && fstat(file.fd, &status) == 0)
			file.size = status.st_size;
		if (!keep(snapshot, file.name, file))
			err = error_from_errno("cannot hold the file '%s' open", file.name);
	}
	pthread_mutex_unlock(&shelf->lock);
	return err;
}

bool shelf_has_deleted_file(struct shelf *shelf)
{
	bool found = false;
	struct stat status;
	pthread_mutex_lock(&shelf->lock);
	VECTOR_EACH(file, &shelf->files)
		found |= fstat(file->fd, &status) == 0 && !status.st_nlink;
	pthread_mutex_unlock(&shelf->lock);
	return found;
}

struct shelved_file *shelf_find(const struct shelf *shelf, const char *name)
{
	VECTOR_EACH(file, &shelf->files)
		if (strcmp(file->name, name) == 0)
			return file;
	return NULL;
}
