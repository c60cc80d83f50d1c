#include <stdlib.h>

#include "analyzer/formats/perf/record.h"

void perf_cursor_start(struct perf_cursor *cursor, const struct perf_file *file)
{
	*cursor = (struct perf_cursor){ .file = file,
					.runs = NEW_ARRAY(struct perf_run, file->runs.count) };
	for (uint32_t i = 0; i < file->runs.count; i++) {
		cursor->runs[i] = file->runs.items[i];
		heap_push(&cursor->queue, cursor->runs[i].time_ns, i);
	}
}

void perf_cursor_start_for_copy(struct perf_cursor *cursor, const struct perf_file *file)
{
	perf_cursor_start(cursor, file);
	if (file->attrs.items[0].has_trailer || !file->runs.count)
		return;
	cursor->runs[0].to = VECTOR_LAST(&file->runs)->to;
	cursor->queue.items[0] = (struct heap_entry){ cursor->runs[0].time_ns, 0 };
	cursor->queue.count = 1;
}

void perf_run_load(const struct perf_file *file, const struct perf_run *run,
		   struct perf_record *record)
{
	perf_record_at(file->data, run->from, file->big_endian, record);
	record->time_ns = run->time_ns;
	perf_record_place(file, record);
}

bool perf_cursor_next(struct perf_cursor *cursor, struct perf_record *record_out)
{
	/* A run's key is the time of its latest record, which its next may be well beyond. */
	while (cursor->queue.count) {
		uint32_t index = cursor->queue.items[0].index;
		struct perf_run *run = &cursor->runs[index];
		perf_run_load(cursor->file, run, record_out);
		run->time_ns = record_out->time_ns;
		heap_rekey_top(&cursor->queue, run->time_ns);
		if (cursor->queue.items[0].index != index)
			continue;
		run->from += record_out->whole.length;
		if (run->from >= run->to)
			heap_pop(&cursor->queue);
		return true;
	}
	return false;
}

void perf_cursor_release(struct perf_cursor *cursor)
{
	free(cursor->queue.items);
	free(cursor->runs);
}
