/* Says why frames have no names. */
#include "analyzer/symbols/store.h"
#include "common/names.h"

static void warn_of_lost_binary(const struct object *object, warning_vector *warnings)
{
	AUTO(free) char *trouble = object_trouble(object);
	warnings_add(warnings, object->has_changed ? "changed_binary" : "missing_binary",
		     "'%s' %s, so stacks end there with an offset; give --symbols a folder that "
		     "holds the recorded file",
		     object->recorded->path, trouble);
}

static void warn_of_place(const struct stacks *stacks, struct place place, struct names *stripped,
			  warning_vector *warnings)
{
	if (place.kind == PLACE_JIT) {
		/* Its runtime has named what it could, or another warning says why not. */
		VECTOR_EACH(runtime, &stacks->jit.file->runtimes)
			if (runtime->pid == (int32_t)place.owner && runtime->status == RUNTIME_READ)
				return;
		warnings_add(warnings, "no_jit_map",
			     "some generated code in process %d has no names; have its runtime "
			     "write /tmp/perf-PID.map, and record again",
			     (int32_t)place.owner);
		return;
	}
	if (place.kind != PLACE_OBJECT) {
		warnings_add(warnings, "unknown_code",
			     "some frames appear as [unknown], because the recording does not say "
			     "what their process had mapped there");
		return;
	}
	const struct object *object = &stacks->objects.all.items[place.owner];
	if (!object->code.binary)
		warn_of_lost_binary(object, warnings);
	else if (!object->is_runtime)
		names_number(stripped, span_of(object->name));
}

void stacks_add_warnings(struct stacks *stacks, warning_vector *warnings)
{
	SCOPED(map_release) struct map first_place = { 0 };
	SCOPED(names_release) struct names stripped = { 0 };
	for (uint32_t i = 0; i < stacks->places.count; i++) {
		const struct known_place *known = &stacks->places.items[i];
		struct place place = known->place;
		/* One word on generated code is enough, however many processes have some. */
		uint64_t key = map_pair(place.kind, place.kind == PLACE_OBJECT ? place.owner : 0);
		if (known->detail.count && !known->frame.is_named && place.kind != PLACE_GIVEN &&
		    map_intern(&first_place, key, i) == i)
			warn_of_place(stacks, place, &stripped, warnings);
	}
	fetcher_add_warning(stacks->objects.fetcher, warnings);
	AUTO(free) char *list = NULL;
	VECTOR_EACH(name, &stripped.texts)
		text_append(&list, "%s%s", list ? ", " : "", *name);
	if (list)
		warnings_add(warnings, "no_symbols",
			     "some functions appear as offsets; install the debug symbols for %s, "
			     "or give their folder to --symbols",
			     list);
}
