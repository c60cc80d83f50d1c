/* Stacks are unwound here and saved as frames, so that no memory and no address need be. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/convert/recording_scrub.h"
#include "common/units.h"

struct rewriter {
	struct recording_scrubber *scrubber;
	struct stacks *stacks;
	struct map kernel_numbers, user_numbers; /* By place. */
	byte_vector records, fields;
};

static void rewriter_release(struct rewriter *rewriter)
{
	map_release(&rewriter->kernel_numbers);
	map_release(&rewriter->user_numbers);
	free(rewriter->records.items);
	free(rewriter->fields.items);
}

static void end_record(struct rewriter *rewriter, enum record_type type)
{
	fields_put_number(&rewriter->records, type);
	fields_put_bytes(&rewriter->records, rewriter->fields.items, rewriter->fields.count);
	rewriter->fields.count = 0;
}

static struct error *flush_if(struct rewriter *rewriter, bool is_last, enum section_type type)
{
	bool is_due = rewriter->records.count >= (is_last ? 1 : MIB);
	return is_due ? scrubber_write_packed(rewriter->scrubber, type, &rewriter->records) : NULL;
}

/* What marks a frame as a launcher's or as made up by the JVM stays, so that own_frame does. */
static char *scrubbed_function(struct aliases *aliases, const struct frame *frame)
{
	if (frame->in_runtime || (frame->language && strcmp(frame->function, "<module>") == 0))
		return text_copy(frame->function);
	return text_format("%s%s", alias_of_text(aliases, "function", span_of(frame->function)),
			   frame->language && strstr(frame->function, "$$Lambda") ? "$$Lambda"
										  : "");
}

/* The C library's names tell a lock from a sleep, and are nobody's secret. */
static void put_user_frame(struct rewriter *rewriter, uint32_t place, const struct frame *frame)
{
	struct aliases *aliases = &rewriter->scrubber->aliases;
	bool is_generated = stacks_place_is_generated(rewriter->stacks, place);
	const char *object =
		frame->in_runtime ? frame->object ?: ""
				  : alias_of_text(aliases, "object", span_of(frame->object ?: ""));
	AUTO(free) char *function = NULL;
	if (frame->is_named)
		function = scrubbed_function(aliases, frame);
	else if (is_generated || !strrchr(frame->function, '+'))
		function = is_generated ? text_format("[jit]+0x%x", place) : text_copy("[unknown]");
	else
		function = text_format("%s%s", object, strrchr(frame->function, '+'));
	fields_put_text(&rewriter->fields, function);
	fields_put_text(&rewriter->fields, object);
	fields_put_number(&rewriter->fields, frame->is_named);
	fields_put_number(&rewriter->fields, is_generated);
	if (!frame->language)
		return;
	/* Even the standard library's path may hold a user's name, and a line number says little.
	 */
	fields_put_text(&rewriter->fields,
			frame->in_runtime && text_starts_with(frame->file ?: "", "node:")
				? frame->file
				: alias_of_text(aliases, "source", span_of(frame->file ?: "")));
	const uint64_t numbers[] = { frame->line, frame->language,
				     frame->in_runtime      ? ORIGIN_STANDARD
				     : frame->in_dependency ? ORIGIN_DEPENDENCY
							    : ORIGIN_OWN,
				     frame->is_inlined * FRAME_IS_INLINED |
					     frame->is_entry * FRAME_IS_ENTRY };
	ARRAY_EACH(number, numbers)
		fields_put_number(&rewriter->fields, *number);
}

static uint32_t number_of(struct rewriter *rewriter, uint32_t place)
{
	const struct frame *frame = stacks_place_frame(rewriter->stacks, place);
	struct map *numbers =
		frame->in_kernel ? &rewriter->kernel_numbers : &rewriter->user_numbers;
	size_t known = numbers->count;
	uint32_t number = map_intern(numbers, place, known);
	if (number < known)
		return number;
	if (frame->in_kernel)
		fields_put_text(&rewriter->fields, frame->function);
	else
		put_user_frame(rewriter, place, frame);
	end_record(rewriter, frame->in_kernel ? RECORD_FUNCTION : RECORD_FRAME);
	return number;
}

static void put_numbers(struct rewriter *rewriter, const uint32_t *places, size_t count)
{
	fields_put_number(&rewriter->fields, count);
	for (size_t i = 0; i < count; i++)
		fields_put_number(&rewriter->fields, number_of(rewriter, places[i]));
}

static void put_sample(struct rewriter *rewriter, const struct sample *sample)
{
	struct aliases *aliases = &rewriter->scrubber->aliases;
	size_t depth, kernel_depth;
	const uint32_t *places =
		stacks_places(rewriter->stacks, sample->stack, &depth, &kernel_depth);
	for (size_t i = 0; i < depth; i++)
		number_of(rewriter, places[i]);
	const uint64_t head[] = { sample->time_ns + rewriter->scrubber->input->facts.origin_ns,
				  sample->kind,
				  sample->pid,
				  sample->tid,
				  sample->wakee,
				  alias_of_address(aliases, sample->futex) };
	ARRAY_EACH(number, head)
		fields_put_number(&rewriter->fields, *number);
	fields_put_text(&rewriter->fields,
			alias_of_text(aliases, "/scrubbed/file", span_of(sample->file ?: "")));
	put_numbers(rewriter, places, kernel_depth);
	fields_put_number(&rewriter->fields, 0); /* No registers, */
	fields_put_text(&rewriter->fields, "");  /* and no memory. */
	put_numbers(rewriter, places + kernel_depth, depth - kernel_depth);
	fields_put_text(&rewriter->fields,
			alias_of_text(aliases, "global", span_of(sample->symbol ?: "")));
	const uint64_t tail[] = { sample->key, 0, 0, sample->blocker.id, sample->blocker.kind };
	ARRAY_EACH(number, tail)
		fields_put_number(&rewriter->fields, *number);
	end_record(rewriter, RECORD_SAMPLE);
}

static const uint32_t *places_of_task(struct rewriter *rewriter, const struct task_sample *task,
				      size_t *depth_out)
{
	size_t kernel_depth;
	*depth_out = 0;
	return task->stack == NO_INDEX
		       ? NULL
		       : stacks_places(rewriter->stacks, task->stack, depth_out, &kernel_depth);
}

static void put_dump(struct rewriter *rewriter, const struct task_dump *dump,
		     const struct task_sample *tasks)
{
	size_t depth;
	for (uint32_t i = dump->first; i < dump->end; i++) {
		const uint32_t *places = places_of_task(rewriter, &tasks[i], &depth);
		for (size_t at = 0; at < depth; at++)
			number_of(rewriter, places[at]);
	}
	const uint64_t head[] = { dump->start_ns + rewriter->scrubber->input->facts.origin_ns,
				  dump->end_ns - dump->start_ns, dump->pid, dump->is_partial,
				  dump->end - dump->first };
	ARRAY_EACH(number, head)
		fields_put_number(&rewriter->fields, *number);
	for (const struct task_sample *task = tasks + dump->first; task < tasks + dump->end;
	     task++) {
		const uint64_t numbers[] = { task->tid,   task->state, task->queue,
					     task->holds, task->flags, task->count };
		ARRAY_EACH(number, numbers)
			fields_put_number(&rewriter->fields, *number);
		const uint32_t *places = places_of_task(rewriter, task, &depth);
		put_numbers(rewriter, places, depth);
	}
	end_record(rewriter, RECORD_DUMP);
}

/* The threads' whole names are left out: the aliases of the kernel's stand for them. */
static struct error *put_runtimes(struct rewriter *rewriter, const struct samples_file *file)
{
	VECTOR_EACH(runtime, &file->runtimes) {
		fields_put_bytes(&rewriter->fields, runtime->version,
				 strspn(runtime->version, "0123456789."));
		const uint64_t numbers[] = { runtime->time_ns, runtime->pid, runtime->language,
					     runtime->status };
		ARRAY_EACH(number, numbers)
			fields_put_number(&rewriter->fields, *number);
		end_record(rewriter, RECORD_RUNTIME);
		TRY(flush_if(rewriter, false, SECTION_CONTEXT));
	}
	return NULL;
}

static struct error *put_unread(struct rewriter *rewriter, const struct samples_file *file)
{
	VECTOR_EACH(unread, &file->unread) {
		const uint64_t numbers[] = { unread->time_ns, unread->pid, 0 /* No port. */,
					     unread->connections, unread->since_ns };
		ARRAY_EACH(number, numbers)
			fields_put_number(&rewriter->fields, *number);
		end_record(rewriter, RECORD_UNREAD);
		TRY(flush_if(rewriter, false, SECTION_CONTEXT));
	}
	return NULL;
}

/* All that stays is that a thread waits for another machine. */
static struct error *put_connections(struct rewriter *rewriter, const struct samples_file *file)
{
	VECTOR_EACH(connection, &file->connections) {
		if (!connection->tid)
			continue;
		fields_put_text(&rewriter->fields, "");
		fields_put_text(&rewriter->fields, "");
		const uint64_t numbers[] = {
			connection->time_ns, 0, 0, connection->pid, connection->tid,
			connection->flags
		};
		ARRAY_EACH(number, numbers)
			fields_put_number(&rewriter->fields, *number);
		end_record(rewriter, RECORD_CONNECTION);
		TRY(flush_if(rewriter, false, SECTION_CONTEXT));
	}
	return NULL;
}

static struct error *put_context(struct rewriter *rewriter, const struct samples_file *file)
{
	VECTOR_EACH(reading, &file->readings) {
		const uint64_t numbers[] = { reading->time_ns,    reading->tid,
					     reading->counter,    reading->raw,
					     reading->enabled_ns, reading->running_ns };
		ARRAY_EACH(number, numbers)
			fields_put_number(&rewriter->fields, *number);
		end_record(rewriter, RECORD_READING);
		TRY(flush_if(rewriter, false, SECTION_CONTEXT));
	}
	VECTOR_EACH(command, &file->commands) {
		fields_put_text(&rewriter->fields,
				alias_of_text(&rewriter->scrubber->aliases, "command",
					      span_of(command->text)));
		fields_put_number(&rewriter->fields, command->time_ns);
		fields_put_number(&rewriter->fields, command->pid);
		end_record(rewriter, RECORD_COMMAND);
		TRY(flush_if(rewriter, false, SECTION_CONTEXT));
	}
	VECTOR_EACH(limit, &file->limits) {
		fields_put_text(&rewriter->fields, alias_of_text(&rewriter->scrubber->aliases,
								 "cgroup", span_of(limit->cgroup)));
		fields_put_text(&rewriter->fields, limit->setting);
		fields_put_text(&rewriter->fields, limit->value);
		fields_put_number(&rewriter->fields, limit->time_ns);
		fields_put_number(&rewriter->fields, limit->pid);
		end_record(rewriter, RECORD_CGROUP_LIMIT);
		TRY(flush_if(rewriter, false, SECTION_CONTEXT));
	}
	return flush_if(rewriter, true, SECTION_CONTEXT);
}

struct error *scrub_samples(struct recording_scrubber *scrubber,
			    const struct symbol_options *options)
{
	AUTO(samples_free) struct samples *samples = NULL;
	TRY(samples_load(scrubber->input, options, &samples));
	if (!samples->file)
		return NULL;
	SCOPED(rewriter_release)
	struct rewriter rewriter = { .scrubber = scrubber, .stacks = samples->stacks };
	TRY(scrubber_begin_file(scrubber, FORMAT_SAMPLES_FILE));
	TRY(put_runtimes(&rewriter, samples->file));
	TRY(put_unread(&rewriter, samples->file));
	TRY(put_connections(&rewriter, samples->file));
	TRY(put_context(&rewriter, samples->file));
	VECTOR_EACH(dump, &samples->dumps) {
		put_dump(&rewriter, dump, samples->tasks.items);
		TRY(flush_if(&rewriter, false, SECTION_SAMPLES));
	}
	VECTOR_EACH(sample, &samples->all) {
		put_sample(&rewriter, sample);
		TRY(flush_if(&rewriter, false, SECTION_SAMPLES));
	}
	TRY(flush_if(&rewriter, true, SECTION_SAMPLES));
	return section_write(&scrubber->file, SECTION_SAMPLES_END, &scrubber->fields);
}
