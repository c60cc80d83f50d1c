/*
 * A breadth-first search that keeps to what belongs to one call: closures, their contexts, promises
 * and suspended functions. Other objects, and the variables of modules, lead to unrelated code.
 */
#include "recorder/runtimes/node/waiters.h"

#include "recorder/runtimes/node/code.h"

enum {
	MOST_VISITS = 128,
	MOST_FIELDS = 32,
	MOST_HOPS = 64,

	MAP_SIZE_IN_WORDS = 8,
	MAP_CONSTRUCTOR = 32, /* Or the map from which this one was derived. */
	OBJECT_PROPERTIES = 8,
	OBJECT_FIRST_FIELD = 24,
	PROPERTY_COUNT_MASK = 0x3ff,
	CONTEXT_SCOPE = 0,
	CONTEXT_PREVIOUS = 1,
	SCOPE_LOCAL_COUNT = 24,
	LONGEST_BUILTIN_CONTEXT = 8,
	CELL_VALUE = 8,
	BOUND_TARGET = 24,
	BOUND_ARGUMENTS = 40,
	CAPABILITY_PROMISE = 8,
	PROMISE_REACTIONS = 24,
	/* From the link to the next reaction. */
	REACTION_NEXT = 0,
	REACTION_ON_REJECTED = 8,
	REACTION_ON_FULFILLED = 16,
	REACTION_PROMISE = 24,
	GENERATOR_FUNCTION = 24,
	GENERATOR_OFFSET = 48,
	ASYNC_FUNCTION_PROMISE = 80,
};

struct search {
	struct functions *functions;
	const struct v8_heap *heap;
	struct runtime_stack *stack;
	uint64_t queue[MOST_VISITS];
	size_t count, next;
	bool has_dependency, has_own;
};

static uint64_t constructor_of(const struct v8_heap *heap, uint64_t object)
{
	uint64_t found = heap_field(heap, object, 0);
	for (int i = 0; i < MOST_HOPS && heap_is(heap, found, heap->layout.types.map); i++)
		found = heap_field(heap, found, MAP_CONSTRUCTOR);
	return function_shared(heap, found);
}

bool object_class(const struct v8_heap *heap, uint64_t object, char out[LONGEST_RUNTIME_NAME])
{
	uint64_t shared = constructor_of(heap, object);
	return shared && function_name(heap, shared, out);
}

static void enqueue(struct search *search, uint64_t word)
{
	if (!is_pointer(word) || search->count == MOST_VISITS)
		return;
	for (size_t i = 0; i < search->count; i++)
		if (search->queue[i] == word)
			return;
	search->queue[search->count++] = word;
}

static void enqueue_fields(struct search *search, uint64_t object, uint64_t offset, uint64_t count)
{
	for (uint64_t i = 0; i < LESSER(count, MOST_FIELDS); i++)
		enqueue(search, heap_field(search->heap, object, offset + i * WORD));
}

static void enqueue_properties(struct search *search, uint64_t object)
{
	const struct v8_heap *heap = search->heap;
	uint64_t size = heap_number(heap, heap_field(heap, object, 0), MAP_SIZE_IN_WORDS, 1) * WORD,
		 more = heap_field(heap, object, OBJECT_PROPERTIES);
	if (size > OBJECT_FIRST_FIELD)
		enqueue_fields(search, object, OBJECT_FIRST_FIELD,
			       (size - OBJECT_FIRST_FIELD) / WORD);
	if (heap_is(heap, more, heap->layout.types.property_array))
		enqueue_fields(search, more, ARRAY_HEADER,
			       heap_length(heap, more) & PROPERTY_COUNT_MASK);
}

/* A module's context lies right inside the outermost. So may a builtin's, but that has no names. */
static bool is_one_calls_context(const struct v8_heap *heap, uint64_t context)
{
	uint64_t previous = heap_element(heap, context, CONTEXT_PREVIOUS),
		 scope = heap_element(heap, context, CONTEXT_SCOPE);
	if (heap_is_context(heap, previous) &&
	    heap_is_context(heap, heap_element(heap, previous, CONTEXT_PREVIOUS)))
		return true;
	return heap_length(heap, context) <= LONGEST_BUILTIN_CONTEXT &&
	       !heap_field(heap, scope, SCOPE_LOCAL_COUNT);
}

/* A callback seldom has a name, but its line is also a line of the function around it. */
static void borrow_name(const struct v8_heap *heap, uint64_t closure, struct function *function)
{
	uint64_t context = heap_field(heap, closure, heap->layout.function_context);
	for (int i = 0; i < MOST_HOPS && !*function->name && heap_is_context(heap, context); i++) {
		uint64_t scope = heap_element(heap, context, CONTEXT_SCOPE);
		if (!heap_is(heap, scope, heap->layout.types.scope_info) ||
		    !function_scope_name(heap, scope, function->name))
			return;
		context = heap_element(heap, context, CONTEXT_PREVIOUS);
	}
}

static void take_function(struct search *search, uint64_t closure, int32_t position)
{
	struct function function;
	if (!function_read(search->heap, function_shared(search->heap, closure), &function) ||
	    function.origin == ORIGIN_STANDARD ||
	    (function.origin == ORIGIN_DEPENDENCY && search->has_dependency))
		return;
	borrow_name(search->heap, closure, &function);
	runtime_stack_push(search->stack,
			   function_frame(search->functions, &function, position, 0));
	search->has_dependency = true;
	search->has_own = function.origin == ORIGIN_OWN;
}

static void visit_async_function(struct search *search, uint64_t generator)
{
	const struct v8_heap *heap = search->heap;
	uint64_t closure = heap_field(heap, generator, GENERATOR_FUNCTION),
		 saved = heap_field(heap, generator, GENERATOR_OFFSET),
		 bytecode = function_bytecode(heap, function_shared(heap, closure));
	take_function(search, closure,
		      is_smi(saved) ? code_saved_position(heap, bytecode, saved) : NO_POSITION);
	enqueue(search, heap_field(heap, generator, ASYNC_FUNCTION_PROMISE));
}

static void visit(struct search *search, uint64_t object)
{
	const struct v8_heap *heap = search->heap;
	const struct types *types = &heap->layout.types;
	uint32_t type = heap_type(heap, object);
	if (type == types->function) {
		take_function(search, object, NO_POSITION);
		enqueue(search, heap_field(heap, object, heap->layout.function_context));
	} else if (type == types->bound_function) {
		uint64_t arguments = heap_field(heap, object, BOUND_ARGUMENTS);
		enqueue(search, heap_field(heap, object, BOUND_TARGET));
		enqueue_fields(search, arguments, ARRAY_HEADER, heap_length(heap, arguments));
	} else if (type == types->async_function) {
		visit_async_function(search, object);
	} else if (type == types->promise) {
		uint64_t reactions = heap_field(heap, object, PROMISE_REACTIONS);
		enqueue(search, heap_is(heap, reactions, types->reaction) ? reactions : 0);
	} else if (type == types->reaction) {
		static const uint64_t links[] = { REACTION_ON_FULFILLED, REACTION_ON_REJECTED,
						  REACTION_PROMISE, REACTION_NEXT };
		ARRAY_EACH(link, links)
			enqueue(search, heap_field(heap, object,
						   heap->layout.release.reaction_next + *link));
	} else if (type == types->capability) {
		enqueue(search, heap_field(heap, object, CAPABILITY_PROMISE));
	} else if (type && type == types->context_cell) {
		enqueue(search, heap_field(heap, object, CELL_VALUE));
	} else if (heap_is_context(heap, object) && is_one_calls_context(heap, object)) {
		enqueue_fields(search, object, ARRAY_HEADER + WORD,
			       GREATER(heap_length(heap, object), 1) - 1);
	}
}

static void run(struct search *search)
{
	while (!search->has_own && search->next < search->count)
		visit(search, search->queue[search->next++]);
}

/* Such as the state of a readFile, or the stream that owns a zlib handle. */
static bool is_nodes_object(const struct v8_heap *heap, uint64_t object)
{
	struct function constructor;
	return heap_is(heap, object, heap->layout.types.object) &&
	       function_read(heap, constructor_of(heap, object), &constructor) &&
	       constructor.script && constructor.origin == ORIGIN_STANDARD;
}

void waiters_push(struct functions *functions, uint64_t request, struct runtime_stack *stack)
{
	struct search search = { functions, &functions->heap, .stack = stack };
	enqueue_properties(&search, request);
	size_t properties = search.count;
	run(&search);
	for (size_t i = 0; i < properties && !search.has_own; i++)
		if (is_nodes_object(search.heap, search.queue[i]))
			enqueue_properties(&search, search.queue[i]);
	run(&search);
}
