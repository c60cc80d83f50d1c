#include "analyzer/timeline/builder.h"

uint32_t builder_add_source(struct builder *builder, enum kind kind, struct span name)
{
	struct timeline *timeline = builder->timeline;
	VECTOR_PUSH(&timeline->sources,
		    (struct source){ .kind = kind, .name = names_keep(&timeline->names, name) });
	return timeline->sources.count - 1;
}

void builder_add_work(struct builder *builder, uint32_t source, uint32_t thread, uint64_t bytes)
{
	if (!is_real_thread(thread) || !builder_in_window(builder))
		return;
	struct work *work =
		MAP_ITEM(&builder->work_by_pair, &builder->timeline->work, map_pair(source, thread),
			 (struct work){ .source = source, .thread = thread });
	work->operations++;
	work->bytes += bytes;
}

void builder_append(const struct builder *builder, struct track *track, struct segment segment)
{
	/* A wait of no length still counts as a wait. */
	bool counts_anyway = segment.state == STATE_BLOCKED && !segment_ns(&segment) &&
			     !(segment.flags & (SEGMENT_OPEN_START | SEGMENT_OPEN_END));
	segment.start_ns = GREATER(segment.start_ns, builder->options->from_ns);
	segment.end_ns = LESSER(segment.end_ns, builder->options->to_ns);
	if (segment_ns(&segment) > 0 || (counts_anyway && segment_ns(&segment) == 0))
		track_append(track, &segment);
}
