#include "analyzer/formats/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "common/files.h"
#include "common/units.h"

#define ROOM_HINT "set TMPDIR to a folder with more room"
#define CHECK_EVERY (16 * MIB)

struct error *blob_map(int fd, struct span *blob_out)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return error_from_errno("cannot find its size");
	void *data =
		status.st_size ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
	if (data == MAP_FAILED)
		return error_from_errno("cannot map it");
	*blob_out = (struct span){ data, status.st_size };
	return NULL;
}

void blob_release(struct span *blob)
{
	if (blob->data)
		munmap((void *)blob->data, blob->length);
	*blob = (struct span){ 0 };
}

struct error *spool_open(FILE **spool_out)
{
	const char *folder = path_for_temporaries();
	AUTO(free) char *path = text_format("%s/whywait-XXXXXX", folder);
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return error_hint(error_from_errno("cannot make a temporary file in '%s'", folder),
				  "set TMPDIR to a folder that you may write to");
	unlink(path);
	*spool_out = memory_require(fdopen(fd, "w+"));
	return NULL;
}

static bool is_nearly_full(FILE *spool)
{
	struct statvfs disk;
	return fstatvfs(fileno(spool), &disk) == 0 && disk.f_blocks &&
	       (uint64_t)disk.f_bavail * disk.f_frsize < 4 * CHECK_EVERY;
}

struct error *spool_write(FILE *spool, const void *data, size_t size)
{
	errno = ENOSPC;
	if ((ftello(spool) % CHECK_EVERY + size >= CHECK_EVERY && is_nearly_full(spool)) ||
	    (size && fwrite(data, size, 1, spool) != 1))
		return error_hint(error_from_errno("cannot write a temporary file"), ROOM_HINT);
	return NULL;
}

struct error *spool_map(FILE *spool, struct span *blob_out)
{
	if (fflush(spool) != 0 || ferror(spool))
		return error_hint(error_from_errno("cannot write a temporary file"), ROOM_HINT);
	return blob_map(fileno(spool), blob_out);
}
