#include "analyzer/symbols/bundle.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>

#include "analyzer/symbols/store.h"

struct bundle {
	int folder_fd;
	struct bundle_totals *totals;
};

static bool copy_content(int from, int to, off_t *size_out)
{
	ssize_t sent;
	for (*size_out = 0; (sent = sendfile(to, from, size_out, 1 << 30)) > 0;)
		continue;
	return sent == 0 && fsync(to) == 0;
}

/* The copy gets its name only once it is whole. False, with errno set, on failure. */
static bool copy_whole(int from, int folder_fd, const char *name, off_t *size_out)
{
	AUTO(close) int to = openat(folder_fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	AUTO(free)
	char *draft = to >= 0 ? text_format("/proc/self/fd/%d", to)
			      : text_format("%s.part-%d", name, getpid());
	if (to >= 0)
		return copy_content(from, to, size_out) &&
		       linkat(AT_FDCWD, draft, folder_fd, name, AT_SYMLINK_FOLLOW) == 0;
	/* Some file systems have no nameless files. */
	to = openat(folder_fd, draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
	if (to < 0)
		return false;
	bool copied = copy_content(from, to, size_out) &&
		      linkat(folder_fd, draft, folder_fd, name, 0) == 0;
	int cause = errno;
	unlinkat(folder_fd, draft, 0);
	errno = cause;
	return copied;
}

static struct error *add(const struct bundle *bundle, int from, const char *name, const char *what)
{
	off_t size = 0;
	if (!copy_whole(from, bundle->folder_fd, name, &size)) {
		struct error *err = error_from_errno("cannot add %s as '%s'", what, name);
		if (err->code == EEXIST)
			return error_hint(err, "what has that name is not this file: move it away");
		return err;
	}
	say("added %s", what);
	bundle->totals->added++;
	bundle->totals->bytes += size;
	return NULL;
}

static struct error *add_object(const struct bundle *bundle, struct object *object)
{
	const char *path = object->recorded->path;
	if (!object_binary(object)) {
		AUTO(free) char *trouble = object_trouble(object);
		say("not added: '%s' %s", path, trouble);
		bundle->totals->missing++;
		return NULL;
	}
	if (!object->code.in_recording) {
		AUTO(free) char *name = text_format(FORMAT_OBJECT_FILE, object->number);
		AUTO(free) char *what = text_format("'%s'", path);
		TRY(add(bundle, object->code.binary->fd, name, what));
	}
	if (object_debug_file(object) && !object->debug.in_recording) {
		AUTO(free) char *name = text_format(FORMAT_DEBUG_FILE, object->number);
		AUTO(free) char *what = text_format("the debug file of '%s'", path);
		TRY(add(bundle, object->debug.binary->fd, name, what));
	}
	if (!object->debug.binary && !object->is_runtime &&
	    !binary_has_section(object->code.binary, ".debug_info"))
		say("found no debug file for '%s'", path);
	return NULL;
}

static struct error *add_jit_map(const struct bundle *bundle, const struct jit_maps *maps,
				 int32_t pid)
{
	AUTO(free) char *name = text_format(FORMAT_JIT_FILE, pid);
	AUTO(free) char *what = text_format("the JIT map of process %d", pid);
	if (faccessat(bundle->folder_fd, name, F_OK, 0) == 0)
		return NULL;
	AUTO(close) int from = jit_open_original(maps, pid);
	if (from >= 0)
		return add(bundle, from, name, what);
	say("found no JIT map for process %d", pid);
	return NULL;
}

struct error *bundle_files(struct samples *samples, struct bundle_totals *totals)
{
	struct stacks *stacks = samples->stacks;
	const struct bundle bundle = { stacks->objects.recording_fd, totals };
	/* Loading the samples has looked for exactly the objects that they use. */
	VECTOR_EACH(object, &stacks->objects.all)
		if (object->code.was_sought)
			TRY(add_object(&bundle, object));
	SCOPED(map_release) struct map first_place = { 0 };
	for (uint32_t i = 0; i < stacks->places.count; i++) {
		struct place place = stacks->places.items[i].place;
		if (place.kind == PLACE_JIT && map_intern(&first_place, place.owner, i) == i)
			TRY(add_jit_map(&bundle, &stacks->jit, (int32_t)place.owner));
	}
	return NULL;
}
