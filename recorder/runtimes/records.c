#include "recorder/runtimes/records.h"

#include "common/units.h"

enum {
	MOST_NAMES_TOLD = 64 << 10
};

void records_runtime(struct runtime_records *records, const struct subject *subject,
		     enum language language, enum runtime_status status)
{
	/* A scrub keeps it, so nothing else from the process's memory may get in. */
	fields_put_bytes(&records->output->fields, subject->version,
			 strspn(subject->version, "0123456789."));
	OUTPUT_RECORD(records->output, RECORD_RUNTIME, monotonic_ns(), subject->pid, language,
		      status);
}

void records_thread_name(struct runtime_records *records, int32_t tid, const char *name)
{
	if (keys_count(&records->names_told) == MOST_NAMES_TOLD)
		keys_release(&records->names_told);
	AUTO(free) char *pair = text_format("%d %s", tid, name);
	size_t told = keys_count(&records->names_told);
	if (tid <= 0 || !*name ||
	    keys_number(&records->names_told, (struct key){ pair, strlen(pair) }) < told)
		return;
	fields_put_text(&records->output->fields, name);
	OUTPUT_RECORD(records->output, RECORD_THREAD_NAME, monotonic_ns(), tid);
}

static uint32_t number_in_file(struct runtime_records *records, uint32_t index)
{
	uint32_t fresh = records->numbers.count,
		 number = map_intern(&records->numbers, index, fresh);
	if (number < fresh)
		return number;
	const struct runtime_frame *frame = &records->frames->all.items[index];
	byte_vector *fields = &records->output->fields;
	fields_put_text(fields, frame->function);
	fields_put_text(fields, "");  /* No object, */
	fields_put_number(fields, 1); /* a name, */
	fields_put_number(fields, 0); /* and one that lasts. */
	fields_put_text(fields, frame->file);
	const uint64_t numbers[] = { frame->line, frame->language, frame->origin, frame->flags };
	ARRAY_EACH(value, numbers)
		fields_put_number(fields, *value);
	output_end_among_samples(records->output, RECORD_FRAME);
	return number;
}

void records_renumber(struct runtime_records *records, uint32_t *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		frames[i] = number_in_file(records, frames[i]);
}

void records_dump(struct runtime_records *records, const struct dump *dump)
{
	records_renumber(records, dump->frames.items, dump->frames.count);
	byte_vector *fields = &records->output->fields;
	const uint64_t head[] = { dump->start_ns, dump->end_ns - dump->start_ns, dump->pid,
				  dump->is_partial, dump->tasks.count };
	ARRAY_EACH(value, head)
		fields_put_number(fields, *value);
	VECTOR_EACH(task, &dump->tasks) {
		const uint64_t numbers[] = { task->tid,   task->state, task->queue, task->holds,
					     task->flags, task->count, task->depth };
		ARRAY_EACH(value, numbers)
			fields_put_number(fields, *value);
		for (uint32_t i = 0; i < task->depth; i++)
			fields_put_number(fields, dump->frames.items[task->first_frame + i]);
	}
	output_end_among_samples(records->output, RECORD_DUMP);
}

void records_release(struct runtime_records *records)
{
	map_release(&records->numbers);
	keys_release(&records->names_told);
}
