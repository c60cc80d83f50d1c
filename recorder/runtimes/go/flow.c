#include "recorder/runtimes/go/flow.h"

enum {
	MOST_BYTES = 4 << 20,
	MOST_PASSES = 32,
};

/* The places are those before each step. One that has not been reached has no offset. */
struct solver {
	struct go_flow *flow;
	const struct go_step *steps; /* Their targets are indexes. */
	size_t count;
	struct go_place *places;
	bool has_changed;
};

static struct go_place after(struct go_flow *flow, struct go_place place, go_operation_set done)
{
	const go_operation_set *of_kind = flow->of_kind;
	EACH_OPERATION(i, done) {
		const struct go_operation *operation = &flow->operations.items[i];
		if (operation->kind == OPERATION_LOCK || operation->kind == OPERATION_READ_LOCK) {
			if (place.depth >= 0 && place.depth < GO_MOST_NESTED)
				place.held[place.depth] = done;
			place.depth = LESSER(place.depth + 1, GO_MOST_NESTED);
		} else if (operation->kind == OPERATION_UNLOCK) {
			place.depth = GREATER(place.depth - 1, -1);
			if (place.depth < 0)
				continue;
			EACH_OPERATION(lock, place.held[place.depth])
				flow->releases[lock] |= done;
			place.held[place.depth] = 0;
		} else if (operation->kind == OPERATION_END) {
			place.past &= ~of_kind[OPERATION_BEGIN];
		}
		/* A semaphore is given back by the opposite operation, on what looks the same. */
		bool is_send = operation->kind == OPERATION_SEND;
		if (operation->is_case || (!is_send && operation->kind != OPERATION_RECEIVE))
			continue;
		EACH_OPERATION(j, of_kind[is_send ? OPERATION_RECEIVE : OPERATION_SEND]) {
			const struct go_value *a = &operation->object,
					      *b = &flow->operations.items[j].object;
			if (a->base == b->base && a->loads == b->loads &&
			    memcmp(a->offsets, b->offsets, sizeof(a->offsets)) == 0)
				place.past &= ~(UINT64_C(1) << j);
		}
	}
	place.past |= done;
	return place;
}

static void merge(struct solver *solver, size_t index, struct go_place from)
{
	if (index >= solver->count)
		return;
	struct go_place *place = &solver->places[index];
	if (place->offset != NO_INDEX) {
		from.past &= place->past;
		from.depth = LESSER(from.depth, place->depth);
		for (int i = 0; i < GO_MOST_NESTED; i++)
			from.held[i] = i < from.depth ? from.held[i] | place->held[i] : 0;
	}
	from.offset = 0;
	solver->has_changed |= memcmp(place, &from, sizeof(from)) != 0;
	*place = from;
}

static void pass_forward(struct solver *solver)
{
	for (size_t i = 0; i < solver->count; i++) {
		const struct go_step *step = &solver->steps[i];
		if (solver->places[i].offset == NO_INDEX)
			continue;
		struct go_place place = after(solver->flow, solver->places[i], step->operations);
		if (step->goes_on)
			merge(solver, i + 1, place);
		merge(solver, step->target, place);
	}
}

static void pass_backward(struct solver *solver)
{
	for (size_t i = solver->count; i--;) {
		const struct go_step *step = &solver->steps[i];
		go_operation_set ahead = solver->places[i].ahead;
		const size_t successors[] = { step->goes_on ? i + 1 : NO_INDEX, step->target };
		ARRAY_EACH(next, successors)
			if (*next < solver->count)
				ahead |= solver->places[*next].ahead |
					 solver->steps[*next].operations;
		solver->has_changed |= ahead != solver->places[i].ahead;
		solver->places[i].ahead = ahead;
	}
}

static bool settle(struct solver *solver, void (*pass)(struct solver *))
{
	for (int i = 0; i < MOST_PASSES; i++) {
		solver->has_changed = false;
		pass(solver);
		if (!solver->has_changed)
			return true;
	}
	return false;
}

/*
 * Turns targets into indexes. A switch's table is not read: its cases are the blocks after it that
 * nothing else leads to, and steps that are added at the end lead to each in turn.
 */
static void link_steps(struct go_listing *listing)
{
	size_t count = listing->steps.count;
	AUTO(free) bool *is_target = NEW_ARRAY(bool, count + 1);
	VECTOR_EACH(step, &listing->steps)
		if (step->target != NO_INDEX) {
			step->target = FIRST_WHERE(i, 0, count,
						   listing->steps.items[i].offset >= step->target);
			is_target[step->target] = true;
		}
	VECTOR_LAST(&listing->steps)->goes_on = false;
	for (size_t i = 1, link = NO_INDEX; i < count; i++) {
		const struct go_step before = listing->steps.items[i - 1];
		link = before.is_switch ? i - 1 : link;
		if (link == NO_INDEX || before.goes_on || is_target[i])
			continue;
		if (link < count)
			listing->steps.items[link].target = listing->steps.count;
		else
			listing->steps.items[link].goes_on = true;
		link = listing->steps.count;
		VECTOR_PUSH(&listing->steps, (struct go_step){ NO_INDEX, .target = i });
	}
}

static void keep_places(struct solver *solver)
{
	struct go_flow *flow = solver->flow;
	for (size_t i = 0; i < solver->count && solver->steps[i].offset != NO_INDEX; i++) {
		struct go_place place = { 0 };
		if (solver->places[i].offset != NO_INDEX)
			place = after(flow, solver->places[i], solver->steps[i].operations);
		place.here = solver->steps[i].operations;
		place.offset = i ? VECTOR_LAST(&flow->places)->offset : 0;
		if (i && memcmp(&place, VECTOR_LAST(&flow->places), sizeof(place)) == 0)
			continue;
		place.offset = solver->steps[i].offset;
		VECTOR_PUSH(&flow->places, place);
	}
}

static void flow_free(struct go_flow *flow)
{
	free(flow->operations.items);
	free(flow->places.items);
	free(flow);
}
DEFINE_AUTO(struct go_flow, flow_free)

static struct go_flow *analyse(struct go_code *code, uint64_t entry)
{
	struct go_function function;
	SCOPED(go_listing_release) struct go_listing listing = { 0 };
	if (!go_table_function_at(&code->table, entry, &function) ||
	    !go_listing_read(code, &function, &listing) || !listing.operations.count ||
	    remote_is_spent(code->subject->remote))
		return NULL;
	link_steps(&listing);
	AUTO(flow_free) struct go_flow *flow = NEW(struct go_flow);
	flow->has_defer = function.has_defer;
	VECTOR_EACH(operation, &listing.operations) {
		flow->of_kind[operation->kind] |= UINT64_C(1) << flow->operations.count;
		VECTOR_PUSH(&flow->operations, *operation);
	}
	AUTO(free) struct go_place *places = NEW_ARRAY(struct go_place, listing.steps.count);
	for (size_t i = 1; i < listing.steps.count; i++)
		places[i].offset = NO_INDEX;
	struct solver solver = { flow, listing.steps.items, listing.steps.count, .places = places };
	if (!settle(&solver, pass_forward) || !settle(&solver, pass_backward))
		return NULL;
	keep_places(&solver);
	return TAKE(flow);
}

const struct go_flow *go_flows_find(struct go_flows *flows, struct go_code *code,
				    const struct go_site *site, const struct go_place **place_out)
{
	if (site->own_roles & ROLE(RUNTIME))
		return NULL;
	uint32_t index = map_get(&flows->by_entry, site->entry);
	if (index == NO_INDEX) {
		if (go_flows_are_full(flows))
			return NULL;
		struct go_flow *fresh = analyse(code, site->entry);
		if (!fresh && remote_is_spent(code->subject->remote))
			return NULL;
		index = flows->all.count;
		map_set(&flows->by_entry, site->entry, index);
		VECTOR_PUSH(&flows->all, fresh);
		if (fresh)
			flows->bytes += sizeof(*fresh) +
					fresh->places.capacity * sizeof(struct go_place) +
					fresh->operations.capacity * sizeof(struct go_operation);
	}
	const struct go_flow *flow = flows->all.items[index];
	if (flow) {
		size_t next = FIRST_WHERE(i, 1, flow->places.count,
					  flow->places.items[i].offset > site->pc - site->entry);
		*place_out = &flow->places.items[next - 1];
	}
	return flow;
}

bool go_flows_are_full(const struct go_flows *flows)
{
	return flows->bytes >= MOST_BYTES;
}

void go_flows_release(struct go_flows *flows)
{
	VECTOR_EACH(flow, &flows->all)
		if (*flow)
			flow_free(*flow);
	free(flows->all.items);
	map_release(&flows->by_entry);
	*flows = (struct go_flows){ 0 };
}
