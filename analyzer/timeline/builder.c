#include "analyzer/timeline/builder.h"

uint32_t builder_add_source(struct builder *builder, enum kind kind, struct span name)
{
	struct timeline *timeline = builder->timeline;
	const char *kept = names_keep(&timeline->names, name);
	VECTOR_PUSH(&timeline->sources,
		    (struct source){ kind, kept, kept,
				     .host = kind == KIND_UNKNOWN || kind == KIND_TIMER ? NO_INDEX
											: 0 });
	return timeline->sources.count - 1;
}

struct work *builder_add_work(struct builder *builder, uint32_t source, uint32_t thread,
			      uint64_t bytes)
{
	if (!is_real_thread(thread) || !builder_in_window(builder))
		return NULL;
	struct work *work =
		MAP_ITEM(&builder->work_by_pair, &builder->timeline->work, map_pair(source, thread),
			 (struct work){ .source = source, .thread = thread });
	work->operations++;
	work->bytes += bytes;
	if (builder_source(builder, source)->kind != KIND_DISK)
		return work;
	if (!work->batches.count ||
	    builder->now_ns - VECTOR_LAST(&work->batches)->start_ns >= BATCH_NS)
		VECTOR_PUSH(&work->batches, (struct batch){ builder->now_ns, 0 });
	VECTOR_LAST(&work->batches)->bytes += bytes;
	return work;
}
