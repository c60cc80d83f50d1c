#include "analyzer/symbols/samples.h"

#include <inttypes.h>

#include "analyzer/symbols/relevance.h"
#include "analyzer/symbols/store.h"
#include "common/calls.h"

/* Data is not among the recorded mappings, but it lies at a fixed distance above its code. */
static const char *global_at(struct stacks *stacks, struct view view, uint64_t address)
{
	const struct recorded_change *mapping = view_object_below(view, address);
	struct object *object = mapping ? objects_find(&stacks->objects, mapping->object) : NULL;
	const struct binary *binary = object ? object_binary(object) : NULL;
	const GElf_Phdr *code =
		binary ? binary_code_segment(binary, mapping->offset, mapping->length) : NULL;
	if (!code)
		return NULL;
	address += mapping->offset - mapping->start + code->p_vaddr - code->p_offset;
	const struct symbol *symbol = object_global(object, address);
	if (!symbol)
		return NULL;
	const char *name = symbol_plain_name(&stacks->names, symbol->name);
	if (address == symbol->address)
		return name;
	AUTO(free) char *within = text_format("%s+0x%" PRIx64, name, address - symbol->address);
	return names_keep(&stacks->names, span_of(within));
}

static struct sample make_sample(struct stacks *stacks, struct unwinder *unwinder,
				 const struct recorded_sample *recorded, int64_t origin_ns)
{
	struct place places[MAX_USER_DEPTH];
	size_t depth = unwind(unwinder, recorded, places);
	struct sample sample = {
		.time_ns = (int64_t)((uint64_t)recorded->time_ns - (uint64_t)origin_ns),
		.kind = recorded->kind,
		.pid = recorded->pid,
		.tid = recorded->tid,
		.wakee = recorded->wakee,
		.key = recorded->key,
		.blocker = recorded->blocker,
		.stack = stacks_intern(stacks, recorded, places, unwinder->heights, depth),
	};
	const char *call = stacks_call(stacks, sample.stack);
	if (call && strcmp(call, "futex") == 0) {
		struct view view = spaces_view(&unwinder->spaces, recorded->pid, recorded->time_ns);
		sample.futex = recorded->first_argument;
		sample.symbol = recorded->symbol
					? names_keep(&stacks->names, span_of(recorded->symbol))
					: global_at(stacks, view, sample.futex);
	} else if (recorded->file && call && call_takes_descriptor(call)) {
		sample.file = names_keep(&stacks->names, span_of(recorded->file));
	}
	return sample;
}

static void add_dump(struct samples *samples, const struct recorded_sample *recorded,
		     int64_t origin_ns)
{
	struct task_dump dump = { .start_ns = recorded->time_ns - origin_ns,
				  .pid = recorded->pid,
				  .is_partial = recorded->dump->is_partial,
				  .first = samples->tasks.count };
	VECTOR_EACH(task, &recorded->dump->tasks) {
		uint32_t stack = NO_INDEX;
		if (task->depth) {
			struct recorded_sample frames = { .frames = recorded->frames +
								    task->first_frame,
							  .frame_count = task->depth };
			stack = stacks_intern(samples->stacks, &frames, NULL, NULL, 0);
		}
		VECTOR_PUSH(&samples->tasks,
			    (struct task_sample){ task->tid, task->state, task->queue, task->holds,
						  task->flags, task->count, stack });
	}
	dump.end_ns = dump.start_ns + recorded->dump->length_ns;
	dump.end = samples->tasks.count;
	VECTOR_PUSH(&samples->dumps, dump);
}

static int by_start(const void *first, const void *second)
{
	const struct task_dump *a = first, *b = second;
	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->first, b->first);
}

static int by_time(const void *first, const void *second)
{
	const struct sample *a = first, *b = second;
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->tid, b->tid);
}

void samples_sort(struct samples *samples)
{
	VECTOR_SORT(&samples->dumps, by_start);
	VECTOR_SORT(&samples->all, by_time);
}

/* A runtime may have moved on before a sample was named. Others with its key then say more. */
static void drop_unnamed(struct samples *samples)
{
	SCOPED(map_release) struct map named = { 0 };
	VECTOR_EACH(sample, &samples->all)
		if (sample->key &&
		    stacks_language(samples->stacks, sample->stack) == LANGUAGE_JAVASCRIPT)
			map_set(&named, sample->key, 0);
	size_t kept = 0;
	VECTOR_EACH(sample, &samples->all)
		if (stacks_language(samples->stacks, sample->stack) ||
		    map_get(&named, sample->key) == NO_INDEX)
			samples->all.items[kept++] = *sample;
	samples->all.count = kept;
}

static struct error *read_samples(struct samples *samples, int64_t origin_ns)
{
	SCOPED(unwinder_release)
	struct unwinder unwinder = { .objects = &samples->stacks->objects };
	spaces_init(&unwinder.spaces, samples->file);
	struct recorded_sample recorded;
	struct error *err;
	for (bool more; !(err = samples_file_next(samples->file, &recorded, &more)) && more;) {
		if (recorded.dump)
			add_dump(samples, &recorded, origin_ns);
		else
			VECTOR_PUSH(&samples->all,
				    make_sample(samples->stacks, &unwinder, &recorded, origin_ns));
	}
	drop_unnamed(samples);
	samples_sort(samples);
	return err;
}

static struct error *check_folders(const word_vector *folders)
{
	VECTOR_EACH(folder, folders) {
		struct stat status;
		if (stat(*folder, &status) != 0)
			return error_from_errno("cannot look for symbols in '%s'", *folder);
		if (!S_ISDIR(status.st_mode))
			return error_hint(error_new(ERROR_USAGE, "'%s' is not a folder", *folder),
					  "give --symbols the folder that holds the file");
	}
	return NULL;
}

static struct error *open_file(const struct input *input, bool salvage,
			       struct samples_file **file_out)
{
	if (input->facts.recording)
		TRY(samples_file_open(input->facts.recording, salvage, file_out));
	if (input->open_stacks)
		*file_out = input->open_stacks(input);
	return NULL;
}

/* Unwinding is the first to need the files, so this takes a pass of its own over the samples. */
static struct error *prepare_fetching(const struct input *input,
				      const struct symbol_options *options, struct objects *objects)
{
	objects->fetcher = options->may_fetch ? fetcher_new() : NULL;
	if (!objects->all.count || (!objects->fetcher && !options->needs_relevance))
		return NULL;
	AUTO(samples_file_close) struct samples_file *file = NULL;
	TRY(open_file(input, options->salvage, &file));
	if (file)
		relevance_mark(objects, file, input->facts.metadata);
	return NULL;
}

struct error *samples_load(const struct input *input, const struct symbol_options *options,
			   struct samples **samples_out)
{
	TRY(check_folders(&options->folders));
	AUTO(samples_free) struct samples *samples = NEW(struct samples);
	const struct recording *recording = input->facts.recording;
	struct error *err = open_file(input, options->salvage, &samples->file);
	samples->stacks = stacks_new(recording, err ? NULL : samples->file, &options->folders);
	if (!err && samples->file)
		err = prepare_fetching(input, options, &samples->stacks->objects)
			      ?: read_samples(samples, input->facts.origin_ns);
	if (err)
		return error_wrap(err, "cannot read '%s'", input->path);
	if (samples->file && samples->file->damage)
		warnings_add(&samples->warnings, "damaged_samples", "some stacks are missing: %s",
			     samples->file->damage->message);
	*samples_out = TAKE(samples);
	return NULL;
}

static void free_own(struct samples *samples)
{
	free(samples->all.items);
	free(samples->dumps.items);
	free(samples->tasks.items);
	stacks_free(samples->stacks);
	if (samples->file)
		samples_file_close(samples->file);
	warnings_release(&samples->warnings);
	free(samples->of_host.items);
	free(samples);
}

void samples_free(struct samples *samples)
{
	if (!samples)
		return;
	VECTOR_EACH(part, &samples->of_host)
		free_own(*part);
	free_own(samples);
}
