#include "recorder/bpf/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <malloc.h>

#include "common/text.h"
#include "recorder/bpf/generated.h"
#include "recorder/bpf/kernel.h"

DEFINE_AUTO(struct bpf_object, bpf_object__close)

/* For each feature, the names of the programs to load; or NULL. */
struct choice {
	const char *const *hooks[FEATURE_COUNT];
};

struct loader {
	const struct settings *settings;
	struct program_sizes sizes;
};

static struct error *open_object(struct bpf_object **object_out)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "whywait");
	*object_out = bpf_object__open_mem(bpf_object_bytes, bpf_object_size, &options);
	return *object_out ? NULL : error_from_errno("cannot open the BPF programs");
}

static struct error *check_way(const struct kernel *kernel, const struct bpf_object *object,
			       const char *const *hooks)
{
	for (; *hooks; hooks++)
		TRY(kernel_check_hook(kernel,
				      bpf_program__section_name(
					      bpf_object__find_program_by_name(object, *hooks))));
	return NULL;
}

static struct error *choose(struct programs *programs, struct settings *settings,
			    struct choice *choice)
{
	SCOPED(kernel_release) struct kernel kernel = { 0 };
	AUTO(bpf_object__close) struct bpf_object *object = NULL;
	TRY(kernel_open(&kernel));
	TRY(kernel_describe(&kernel, settings));
	TRY(open_object(&object));
	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		for (int way = 0; way < MOST_WAYS && features[i].ways[way][0] && !choice->hooks[i];
		     way++) {
			error_free(programs->refusals[i]);
			programs->refusals[i] = check_way(&kernel, object, features[i].ways[way]);
			choice->hooks[i] = programs->refusals[i] ? NULL : features[i].ways[way];
		}
	}
	return TAKE(programs->refusals[0]);
}

static void set_size(struct bpf_object *object, const char *name, uint32_t size)
{
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, name), size);
}

static struct error *load(const struct loader *loader, const struct choice *choice,
			  struct bpf_object **object_out)
{
	AUTO(bpf_object__close) struct bpf_object *object = NULL;
	TRY(open_object(&object));
	struct bpf_program *program;
	bpf_object__for_each_program(program, object) bpf_program__set_autoload(program, false);
	ARRAY_EACH(hooks, choice->hooks)
		for (const char *const *name = *hooks; name && *name; name++)
			bpf_program__set_autoload(bpf_object__find_program_by_name(object, *name),
						  true);
	set_size(object, "cpus", loader->sizes.cpus);
	set_size(object, "slots", loader->sizes.cpus << loader->settings->ring_bits);
	set_size(object, "stacks", loader->sizes.stack_bytes);
	if (bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata.settings"),
				       loader->settings, sizeof(*loader->settings)) != 0 ||
	    bpf_object__load(object) != 0)
		return error_from_errno("the kernel refuses the BPF programs");
	*object_out = TAKE(object);
	return NULL;
}

/* libbpf loads all programs or none, so only trying each feature alone shows which is at fault. */
static struct error *weed_out(struct programs *programs, const struct loader *loader,
			      struct choice *choice)
{
	for (size_t i = 0; i < FEATURE_COUNT && !programs->refusals[0]; i++) {
		struct choice alone = { 0 };
		AUTO(bpf_object__close) struct bpf_object *object = NULL;
		alone.hooks[i] = choice->hooks[i];
		if (alone.hooks[i] && (programs->refusals[i] = load(loader, &alone, &object)))
			choice->hooks[i] = NULL;
	}
	return TAKE(programs->refusals[0]);
}

static void detach_from(struct programs *programs, size_t first)
{
	while (programs->links.count > first)
		bpf_link__destroy(programs->links.items[--programs->links.count]);
}

static struct error *attach(struct programs *programs, const char *const *hooks)
{
	for (size_t first = programs->links.count; *hooks; hooks++) {
		struct bpf_program *program =
			bpf_object__find_program_by_name(programs->object, *hooks);
		struct bpf_link *link = bpf_program__attach(program);
		if (!link) {
			struct error *err = error_from_errno("the kernel refuses the hook %s",
							     bpf_program__section_name(program));
			detach_from(programs, first);
			return err;
		}
		VECTOR_PUSH(&programs->links, link);
	}
	return NULL;
}

struct error *programs_attach(struct programs *programs, struct settings *settings,
			      struct program_sizes sizes)
{
	if (!getenv("WHYWAIT_BPF_LOG"))
		libbpf_set_print(NULL);
	struct choice choice = { 0 };
	TRY(choose(programs, settings, &choice));
	const struct loader loader = { settings, sizes };
	AUTO(error_free) struct error *err = load(&loader, &choice, &programs->object);
	if (err) {
		TRY(weed_out(programs, &loader, &choice));
		TRY(load(&loader, &choice, &programs->object));
	}
	/* The kernel's types were read and freed, and left megabytes in the middle of the heap. */
	malloc_trim(0);
	for (size_t i = 0; i < FEATURE_COUNT && !programs->refusals[0]; i++)
		if (choice.hooks[i])
			programs->refusals[i] = attach(programs, choice.hooks[i]);
	return TAKE(programs->refusals[0]);
}

void programs_release(struct programs *programs)
{
	detach_from(programs, 0);
	free(programs->links.items);
	bpf_object__close(programs->object);
	ARRAY_EACH(refusal, programs->refusals)
		error_free(*refusal);
}

const struct bpf_map *programs_map(const struct programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->object, name);
}

uint64_t programs_misses(const struct programs *programs)
{
	uint64_t misses = 0;
	struct bpf_program *program;
	bpf_object__for_each_program(program, programs->object)
	{
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);
		if (bpf_program__autoload(program) &&
		    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			misses += info.recursion_misses;
	}
	return misses;
}
