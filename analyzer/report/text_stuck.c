#include "analyzer/report/text_stuck.h"

#include "analyzer/report/prose.h"
#include "analyzer/report/words/stuck.h"
#include "analyzer/waits/places.h"

struct row {
	const struct stuck *first;
	size_t count;
};

typedef VECTOR(struct row) row_vector;

/* One that another waits for is named there, so it keeps a line to itself. */
static row_vector rows_of(const struct graph *graph, const struct stop *stop)
{
	AUTO(free) bool *is_holder = NEW_ARRAY(bool, stop->stuck.count);
	VECTOR_EACH(stuck, &stop->stuck)
		if (stuck->next != NO_INDEX)
			is_holder[stuck->next] = true;
	SCOPED(keys_release) struct keys places = { 0 };
	SCOPED(keys_release) struct keys keys = { 0 };
	row_vector rows = { 0 };
	VECTOR_EACH(stuck, &stop->stuck) {
		size_t index = stuck - stop->stuck.items;
		uint32_t place = places_number(&places, graph->waits->stacks, stuck->stack);
		struct key key = KEY(stuck->group, stuck->snag, stuck->next, place,
				     (uintptr_t)stuck->site.symbol, (uintptr_t)stuck->site.file);
		/* A process is suspended as a whole, wherever its threads are. */
		struct key whole = KEY(SNAG_SUSPENDED, graph_process_of(graph, stuck->group));
		struct key alone = KEY(index);
		uint32_t row = keys_number(&keys, is_holder[index]                ? alone
						  : stuck->snag == SNAG_SUSPENDED ? whole
										  : key);
		if (row >= rows.count)
			VECTOR_PUSH(&rows, (struct row){ stuck, stuck_count(stuck) });
		else
			rows.items[row].count += stuck_count(stuck);
	}
	return rows;
}

void write_stuck(const struct graph *graph, const struct stop *stop, size_t most, FILE *out)
{
	SCOPED(vector_release) row_vector rows = rows_of(graph, stop);
	size_t left_out = 0;
	if (rows.count)
		fputc('\n', out);
	VECTOR_EACH(row, &rows) {
		if (row >= rows.items + most) {
			left_out += row->count;
			continue;
		}
		struct location where = location_of_stuck(graph, row->first);
		AUTO(free) char *sentence = stuck_sentence(graph, stop, row->first, row->count);
		AUTO(free) char *trail = words_trail(&where, TRAIL_FRAMES);
		prose_paragraph(out, "   ", "%s", sentence);
		if (trail)
			prose_line(out, 0, "       at %s", trail);
	}
	if (left_out)
		prose_paragraph(out, "   ", "%s more %s in --format json.",
				show_count(left_out).text, left_out == 1 ? "is" : "are");
}
