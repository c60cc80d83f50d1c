#include "analyzer/graph/knots.h"

#include <igraph.h>

#include "common/map.h"

/* Some of the search's vertices, and the arcs among them, heaviest first. */
struct part {
	index_vector vertices, arcs;
};

typedef VECTOR(struct part) part_vector;

static void part_release(struct part *part)
{
	free(part->vertices.items);
	free(part->arcs.items);
}

static void parts_release(part_vector *parts)
{
	VECTOR_EACH(part, parts)
		part_release(part);
	free(parts->items);
}

/* Turns a list of arc ends, two by two, into the component of each vertex. */
static igraph_error_t strong_components(igraph_vector_int_t *numbers, size_t vertices,
					igraph_integer_t *count_out)
{
	igraph_t graph;
	igraph_error_t code =
		igraph_create(&graph, numbers, (igraph_integer_t)vertices, IGRAPH_DIRECTED);
	if (code)
		return code;
	code = igraph_connected_components(&graph, numbers, NULL, count_out, IGRAPH_STRONG);
	igraph_destroy(&graph);
	return code;
}

/* Numbers the strongly connected components that the part's first arc_count arcs make. */
static struct error *find_components(const struct knot_search *search, const struct part *part,
				     size_t arc_count, uint32_t *component_of, size_t *count_out)
{
	igraph_vector_int_t numbers;
	igraph_error_t code = igraph_vector_int_init(&numbers, (igraph_integer_t)(2 * arc_count));
	if (code)
		return error_new(ERROR_SYSTEM, "igraph: %s", igraph_strerror(code));
	/* igraph wants the vertices numbered from 0; the result's array holds those numbers
	 * meanwhile. */
	for (size_t i = 0; i < part->vertices.count; i++)
		component_of[part->vertices.items[i]] = i;
	for (size_t i = 0; i < arc_count; i++) {
		const struct arc *arc = &search->arcs[part->arcs.items[i]];
		numbers.stor_begin[2 * i] = component_of[arc->from];
		numbers.stor_begin[2 * i + 1] = component_of[arc->to];
	}
	igraph_integer_t count = 0;
	code = strong_components(&numbers, part->vertices.count, &count);
	for (size_t i = 0; !code && i < part->vertices.count; i++)
		component_of[part->vertices.items[i]] = numbers.stor_begin[i];
	igraph_vector_int_destroy(&numbers);
	*count_out = count;
	return code ? error_new(ERROR_SYSTEM, "igraph: %s", igraph_strerror(code)) : NULL;
}

/* Appends to out the components of part that have no arc out. */
static struct error *find_terminal(const struct knot_search *search, const struct part *part,
				   uint32_t *component_of, part_vector *out)
{
	size_t count = 0;
	TRY(find_components(search, part, part->arcs.count, component_of, &count));
	AUTO(free) bool *has_exit = NEW_ARRAY(bool, count);
	VECTOR_EACH(index, &part->arcs) {
		const struct arc *arc = &search->arcs[*index];
		has_exit[component_of[arc->from]] |=
			component_of[arc->from] != component_of[arc->to];
	}
	AUTO(free) struct part *components = NEW_ARRAY(struct part, count);
	VECTOR_EACH(vertex, &part->vertices)
		if (!has_exit[component_of[*vertex]])
			VECTOR_PUSH(&components[component_of[*vertex]].vertices, *vertex);
	VECTOR_EACH(index, &part->arcs) {
		uint32_t component = component_of[search->arcs[*index].from];
		if (!has_exit[component])
			VECTOR_PUSH(&components[component].arcs, *index);
	}
	for (size_t i = 0; i < count; i++)
		if (!has_exit[i])
			VECTOR_PUSH(out, components[i]);
	return NULL;
}

/*
 * Removes the knot's lightest arcs until it falls apart, is a simple cycle, or
 * has only heavy arcs. Nothing changes until it falls apart, so that point is
 * found by bisection instead of by one search an arc.
 */
static struct error *refine(const struct knot_search *search, struct part *knot,
			    uint32_t *component_of, bool *fell_apart_out)
{
	size_t fewest = knot->arcs.count;
	while (fewest > knot->vertices.count &&
	       search->arcs[knot->arcs.items[fewest - 1]].weight <= search->refine_up_to)
		fewest--;
	size_t low = fewest, holds = knot->arcs.count;
	while (low < holds) {
		size_t middle = (low + holds) / 2, components = 0;
		TRY(find_components(search, knot, middle, component_of, &components));
		if (components == 1)
			holds = middle;
		else
			low = middle + 1;
	}
	*fell_apart_out = holds > fewest;
	knot->arcs.count = holds - *fell_apart_out;
	return NULL;
}

static struct error *find_refined(const struct knot_search *search, const struct part *whole,
				  part_vector *found)
{
	AUTO(free) uint32_t *component_of = NEW_ARRAY(uint32_t, search->vertex_count);
	SCOPED(parts_release) part_vector pending = { 0 };
	TRY(find_terminal(search, whole, component_of, &pending));
	while (pending.count) {
		SCOPED(part_release) struct part knot = pending.items[--pending.count];
		bool fell_apart = false;
		if (knot.vertices.count > 1)
			TRY(refine(search, &knot, component_of, &fell_apart));
		if (fell_apart) {
			TRY(find_terminal(search, &knot, component_of, &pending));
			continue;
		}
		VECTOR_PUSH(found, knot);
		knot = (struct part){ 0 };
	}
	return NULL;
}

static int heaviest_arc_first(const void *left, const void *right, void *arcs)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return COMPARE(((struct arc *)arcs)[b].weight, ((struct arc *)arcs)[a].weight)
		       ?: COMPARE(a, b);
}

static void gather(const struct knot_search *search, const bool *is_aside, struct part *whole)
{
	for (uint32_t vertex = 0; vertex < search->vertex_count; vertex++)
		if (!is_aside[vertex])
			VECTOR_PUSH(&whole->vertices, vertex);
	for (uint32_t i = 0; i < search->arc_count; i++) {
		const struct arc *arc = &search->arcs[i];
		if (arc->weight >= search->drop_below && !is_aside[arc->from] && !is_aside[arc->to])
			VECTOR_PUSH(&whole->arcs, i);
	}
	if (whole->arcs.count)
		qsort_r(whole->arcs.items, whole->arcs.count, sizeof(uint32_t), heaviest_arc_first,
			(void *)search->arcs);
}

static bool set_background_aside(const struct knot_search *search, const part_vector *found,
				 bool *is_aside)
{
	bool any = false;
	VECTOR_EACH(part, found) {
		uint32_t vertex = part->vertices.items[0];
		if (!part->arcs.count && search->is_background && search->is_background[vertex])
			any = is_aside[vertex] = true;
	}
	return any;
}

static int heaviest_knot_first(const void *left, const void *right)
{
	const struct knot *a = left, *b = right;
	return COMPARE(b->weight, a->weight) ?: COMPARE(a->vertices.items[0], b->vertices.items[0]);
}

static void hand_over(const struct knot_search *search, const struct part *whole,
		      part_vector *found, knot_vector *knots)
{
	SCOPED(map_release) struct map sinks = { 0 };
	VECTOR_EACH(part, found) {
		if (!part->arcs.count)
			map_set(&sinks, part->vertices.items[0], knots->count);
		VECTOR_PUSH(knots,
			    (struct knot){ part->vertices, part->arcs, 0, !part->arcs.count });
	}
	found->count = 0;
	VECTOR_EACH(index, &whole->arcs) {
		uint32_t sink = map_get(&sinks, search->arcs[*index].to);
		if (sink != NO_INDEX && search->arcs[*index].from != search->arcs[*index].to)
			VECTOR_PUSH(&knots->items[sink].arcs, *index);
	}
	VECTOR_EACH(knot, knots)
		VECTOR_EACH(index, &knot->arcs)
			knot->weight += search->arcs[*index].weight;
	VECTOR_SORT(knots, heaviest_knot_first);
}

struct error *knots_find(const struct knot_search *search, knot_vector *knots)
{
	igraph_set_error_handler(igraph_error_handler_ignore);
	AUTO(free) bool *is_aside = NEW_ARRAY(bool, search->vertex_count);
	for (;;) {
		SCOPED(part_release) struct part whole = { 0 };
		SCOPED(parts_release) part_vector found = { 0 };
		gather(search, is_aside, &whole);
		TRY(find_refined(search, &whole, &found));
		if (!set_background_aside(search, &found, is_aside)) {
			hand_over(search, &whole, &found, knots);
			return NULL;
		}
	}
}

void knots_release(knot_vector *knots)
{
	VECTOR_EACH(knot, knots) {
		free(knot->vertices.items);
		free(knot->arcs.items);
	}
	free(knots->items);
}
