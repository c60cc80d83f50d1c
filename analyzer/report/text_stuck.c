#include "analyzer/report/text_stuck.h"

#include "analyzer/report/prose.h"
#include "analyzer/report/words/stuck.h"
#include "analyzer/waits/places.h"

struct row {
	const struct stuck *first;
	size_t count;
};

typedef VECTOR(struct row) row_vector;

/* A pool's workers each lead to a chain on another host, and one tells of them all. */
static bool *find_repeats(const struct graph *graph, const struct stop *stop)
{
	bool *is_repeat = NEW_ARRAY(bool, stop->stuck.count);
	SCOPED(keys_release) struct keys places = { 0 };
	SCOPED(keys_release) struct keys chains = { 0 };
	for (size_t first = 0, end = 1; first < stop->stuck.count; first = end++) {
		const struct stuck *all = stop->stuck.items, *head = &all[first];
		while (end < stop->stuck.count && all[end - 1].next == end)
			end++;
		if (!head->far || head->next != first + 1)
			continue;
		SCOPED(vector_release) index_vector chain = { 0 };
		VECTOR_PUSH(&chain, head->group);
		VECTOR_PUSH(&chain, head->far->host);
		/* One that is not stuck is somewhere else at each moment. */
		for (size_t i = first; i < end; i++)
			if (all[i].is_stuck)
				VECTOR_PUSH(&chain, places_number(&places, graph->waits->stacks,
								  all[i].stack));
		size_t known = keys_count(&chains);
		if (keys_number(&chains,
				(struct key){ chain.items, chain.count * sizeof(*chain.items) }) <
		    known)
			memset(is_repeat + first, true, end - first);
	}
	return is_repeat;
}

/* One that another waits for is named there, so it keeps a line to itself. */
static row_vector rows_of(const struct graph *graph, const struct stop *stop, size_t *left_out)
{
	AUTO(free) bool *is_repeat = find_repeats(graph, stop);
	AUTO(free) bool *is_holder = NEW_ARRAY(bool, stop->stuck.count);
	VECTOR_EACH(stuck, &stop->stuck)
		if (stuck->next != NO_INDEX)
			is_holder[stuck->next] = true;
	SCOPED(keys_release) struct keys places = { 0 };
	SCOPED(keys_release) struct keys keys = { 0 };
	row_vector rows = { 0 };
	VECTOR_EACH(stuck, &stop->stuck) {
		size_t index = stuck - stop->stuck.items;
		if (is_repeat[index]) {
			*left_out += stuck_count(stuck);
			continue;
		}
		uint32_t place = places_number(&places, graph->waits->stacks, stuck->stack);
		const struct recorded_connection *far = stuck->far ? stuck->far->own : NULL;
		struct key key =
			KEY(stuck->group, stuck->snag, far && stuck->began_unseen, stuck->has_ended,
			    stuck->next, place, (uintptr_t)stuck->site.symbol,
			    (uintptr_t)stuck->site.file, far ? (uintptr_t)far->remote : 0,
			    far && !(far->flags & CONNECTION_IS_SERVERS) ? far->remote_port : 0);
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
	size_t left_out = 0;
	SCOPED(vector_release) row_vector rows = rows_of(graph, stop, &left_out);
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
