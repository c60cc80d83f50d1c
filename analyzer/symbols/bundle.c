#include "analyzer/symbols/bundle.h"

#include <errno.h>
#include <fcntl.h>

#include "analyzer/symbols/store.h"
#include "common/draft.h"
#include "common/files.h"

struct bundle {
	int folder_fd;
	struct bundle_totals *totals;
	const struct map *relevant_pids;
};

static struct error *add(const struct bundle *bundle, int from, const char *name, const char *what)
{
	off_t size = 0;
	SCOPED(draft_release) struct draft draft = { 0 };
	if (!draft_open(&draft, bundle->folder_fd, S_IRUSR | S_IWUSR) ||
	    !file_copy(from, fileno(draft.file), &size) || !draft_sync(&draft) ||
	    !draft_add_as(&draft, name)) {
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
		if (object->is_relevant)
			say("not added: '%s' %s", path, trouble);
		bundle->totals->missing += object->is_relevant;
		bundle->totals->missing_of_others += !object->is_relevant;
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
	if (!object->debug.binary && object->is_relevant && !object->is_runtime &&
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
	if (map_get(bundle->relevant_pids, (uint32_t)pid) != NO_INDEX)
		say("found no JIT map for process %d", pid);
	return NULL;
}

struct error *bundle_files(struct samples *samples, struct bundle_totals *totals)
{
	struct stacks *stacks = samples->stacks;
	const struct bundle bundle = { stacks->objects.recording_fd, totals,
				       &stacks->objects.relevant_pids };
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
	SCOPED(warnings_release) warning_vector warnings = { 0 };
	fetcher_add_warning(stacks->objects.fetcher, &warnings);
	VECTOR_EACH(warning, &warnings)
		say("warning: %s", warning->message);
	return NULL;
}
