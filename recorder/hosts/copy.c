#include "recorder/hosts/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/text.h"

#define SELF "/proc/self/exe"

static bool can_send_self(const char *machine)
{
#if defined(WHYWAIT_STATIC) && defined(__x86_64__)
	return strcmp(machine, "x86_64") == 0;
#elif defined(WHYWAIT_STATIC) && defined(__aarch64__)
	return strcmp(machine, "aarch64") == 0;
#else
	(void)machine;
	return false;
#endif
}

static bool is_trusted_user(uid_t user)
{
	struct stat self;
	return user == 0 || user == geteuid() || (stat(SELF, &self) == 0 && user == self.st_uid);
}

/* A program that lies in or just below /tmp has neighbours that anyone can make. */
static struct error *check_owner(const char *path, int fd)
{
	struct stat link, file;
	if (lstat(path, &link) != 0 || fstat(fd, &file) != 0)
		return error_from_errno("cannot read %s", path);
	if (is_trusted_user(link.st_uid) && is_trusted_user(file.st_uid) &&
	    !(file.st_mode & S_IWOTH))
		return NULL;
	return error_hint(
		error_new(ERROR_SYSTEM, "%s belongs to another user, or anyone may write to it",
			  path),
		"it would run as root on the hosts, so install it as root or as yourself");
}

/* It will run as root, so only where this program itself lies is trusted to hold it. */
static struct error *open_recorder(const char *machine, int *fd_out)
{
	AUTO(free) char *self = realpath(SELF, NULL);
	if (!self)
		return error_from_errno("cannot find out where whywait is installed");
	AUTO(free) char *programs = path_folder(self);
	AUTO(free) char *prefix = path_folder(programs);
	AUTO(free) char *beside = text_format("%s/whywait-record-%s", programs, machine);
	AUTO(free)
	char *installed = text_format("%s/lib/whywait/whywait-record-%s", prefix, machine);
	const char *path = can_send_self(machine)      ? SELF
			   : access(beside, F_OK) == 0 ? beside
						       : installed;
	*fd_out = open(path, O_RDONLY | O_CLOEXEC);
	if (*fd_out >= 0)
		return can_send_self(machine) ? NULL : check_owner(path, *fd_out);
	if (errno != ENOENT)
		return error_from_errno("cannot read %s", path);
	return error_hint(
		error_new(ERROR_SYSTEM, "there is no static recorder to copy at %s", path),
		"install the package whywait-record-static here, or use './run install --static'");
}

struct error *copy_send(struct channel *channel, const char *machine)
{
	AUTO(close) int fd = -1;
	TRY(open_recorder(machine, &fd));
	SCOPED(vector_release) byte_vector bytes = { 0 };
	for (ssize_t got = 1; got > 0; bytes.count += got) {
		VECTOR_RESERVE(&bytes, CHUNK_BYTES);
		got = read(fd, bytes.items + bytes.count, CHUNK_BYTES);
		if (got < 0)
			return error_from_errno("cannot read the static recorder for %s", machine);
	}
	AUTO(free) char *size = text_format("%zu\n", bytes.count);
	channel_put(channel, size, strlen(size));
	channel_put(channel, bytes.items, bytes.count);
	return NULL;
}
