#include "recorder/runtimes/go/facts.h"

enum {
	/* Where the semaphores are in a Mutex and in an RWMutex. */
	MUTEX_SEMAPHORE = 4,
	WRITER_SEMAPHORE = 8,
	READER_SEMAPHORE = 12,

	MOST_REPLY_CHECKS = 16,
	MESSAGE_WORDS = 24,
};

/* One frame of a goroutine. */
struct scene {
	struct go_program *program;
	const struct go_stack *stack;
	const struct go_frame *frame;
	const struct go_flow *flow;
	const struct go_place *place;
	struct go_position *at;
	bool is_running;
};

static bool waits_at(const struct go_position *at, uint64_t object)
{
	for (size_t i = 0; i < at->object_count; i++)
		if (at->objects[i] == object)
			return true;
	return false;
}

static void add_fact(struct go_position *at, uint64_t object, enum go_fact_kind kind)
{
	for (size_t i = 0; i < at->fact_count; i++)
		if (at->facts[i].object == object && at->facts[i].kind == kind)
			return;
	if (object && at->fact_count < GO_MOST_FACTS && !waits_at(at, object))
		at->facts[at->fact_count++] = (struct go_fact){ object, kind };
}

void go_facts_add_unless_known(struct go_position *at, uint64_t object, enum go_fact_kind kind)
{
	for (size_t i = 0; i < at->fact_count; i++)
		if (at->facts[i].object == object)
			return;
	add_fact(at, object, kind);
}

static void add_object(struct go_position *at, uint64_t object)
{
	if (object && at->object_count < GO_MOST_CHANNELS)
		at->objects[at->object_count++] = object;
}

static uint64_t object_of(const struct scene *scene, size_t operation)
{
	return go_value_in(&scene->flow->operations.items[operation].object, scene->stack,
			   scene->frame->sp);
}

static void add_objects(const struct scene *scene, go_operation_set set, enum go_fact_kind kind)
{
	EACH_OPERATION(i, set)
		add_fact(scene->at, object_of(scene, i), kind);
}

static void add_lock(const struct scene *scene, go_operation_set locks, enum go_fact_kind kind)
{
	const struct go_flow *flow = scene->flow;
	EACH_OPERATION(i, locks) {
		/* With no Unlock in sight, a function that it has called may have released it. */
		go_operation_set unlocks = flow->releases[i] & scene->place->ahead;
		bool is_shared = flow->operations.items[i].kind == OPERATION_READ_LOCK;
		if ((!unlocks && !flow->has_defer) || (is_shared && kind == FACT_TOOK_LOCK))
			continue;
		/* The slot that Lock used may have been reused, but not the one that Unlock needs.
		 */
		uint64_t lock = object_of(scene, i);
		if (flow->operations.items[i].object.base == BASE_ZERO)
			unlocks = 0;
		add_fact(scene->at, lock, is_shared ? FACT_READ_LOCKED : kind);
		add_objects(scene, unlocks & -unlocks, is_shared ? FACT_READ_LOCKED : kind);
	}
}

/* released counts the locks that inner frames have let go of for their callers. */
static void add_locks(const struct scene *scene, int *released)
{
	const struct go_place *place = scene->place;
	const go_operation_set *of_kind = scene->flow->of_kind;
	int depth = place->depth;
	bool is_acquiring =
		place->here & (of_kind[OPERATION_LOCK] | of_kind[OPERATION_READ_LOCK]) ||
		scene->frame->site.inlined_roles & (ROLE(LOCK) | ROLE(READ_LOCK));
	if (is_acquiring && --depth >= 0 && scene->is_running)
		add_lock(scene, place->held[depth], FACT_TOOK_LOCK);
	*released += depth < 0;
	while (depth-- > 0)
		if (*released)
			--*released;
		else
			add_lock(scene, place->held[depth],
				 scene->is_running ? FACT_SEEMS_LOCKED : FACT_LOCKED);
}

static go_operation_set those_on(const struct scene *scene, go_operation_set set, uint64_t channel)
{
	go_operation_set found = 0;
	EACH_OPERATION(i, set)
		if (object_of(scene, i) == channel)
			found |= UINT64_C(1) << i;
	return found;
}

/* A slot that is yet to be filled has an old channel, whose address may be another's by now. */
static bool is_current(const struct scene *scene, size_t index)
{
	const struct go_operation *operation = &scene->flow->operations.items[index];
	uint64_t offset = scene->frame->site.pc - scene->frame->site.entry;
	return operation->object.base != BASE_SP ||
	       (operation->stored_at <= offset && offset <= operation->offset);
}

/* A function that both sends to a channel and receives from it uses it as a semaphore. */
static void add_channels(const struct scene *scene)
{
	const struct go_place *place = scene->place;
	const go_operation_set *of_kind = scene->flow->of_kind;
	go_operation_set sends = of_kind[OPERATION_SEND], receives = of_kind[OPERATION_RECEIVE];
	go_operation_set past = place->past & ~(scene->is_running ? 0 : place->here);
	EACH_OPERATION(i, place->ahead & receives) {
		uint64_t channel = object_of(scene, i);
		go_operation_set opposite = those_on(scene, sends, channel);
		if (!opposite || opposite & past)
			add_fact(scene->at, channel, FACT_WILL_RECEIVE);
		/* Of a select's cases, the one that sets a worker going cannot be told. */
		if (!opposite && past >> i & 1 && !scene->flow->operations.items[i].is_case)
			scene->at->work_channel = channel;
	}
	/* Between messages, its slots still hold the last one's channels. */
	bool is_idle = place->here & place->ahead & receives && !scene->is_running;
	EACH_OPERATION(i, is_idle ? 0 : place->ahead & (sends | of_kind[OPERATION_CLOSE])) {
		uint64_t channel = object_of(scene, i);
		go_operation_set opposite = those_on(scene, receives, channel);
		if (opposite ? opposite & past : is_current(scene, i))
			add_fact(scene->at, channel, opposite ? FACT_WILL_RETURN : FACT_WILL_SEND);
	}
	if (scene->flow->has_defer) {
		add_objects(scene, past & sends & ~place->ahead, FACT_HAS_SENT);
		add_objects(scene, past & receives & ~place->ahead, FACT_HAS_RECEIVED);
	}
}

/* A Tx or a Conn begins with its database, and Rows with a connection that does. */
static void add_connections(const struct scene *scene)
{
	const go_operation_set *of_kind = scene->flow->of_kind;
	go_operation_set past = scene->place->past & ~scene->place->here,
			 coming = scene->place->ahead | scene->place->here;
	EACH_OPERATION(i, past & of_kind[OPERATION_BEGIN] ? coming & of_kind[OPERATION_END] : 0)
		add_fact(scene->at, go_stack_word(scene->stack, object_of(scene, i)),
			 FACT_USES_POOL);
	EACH_OPERATION(i, past & of_kind[OPERATION_QUERY] ? coming & of_kind[OPERATION_NEXT] : 0) {
		uint64_t connection = go_stack_word(scene->stack, object_of(scene, i));
		add_fact(scene->at, go_stack_word(scene->stack, connection), FACT_USES_POOL);
	}
}

static uint64_t first_argument(const struct scene *scene)
{
	go_operation_set entry = scene->flow ? scene->flow->of_kind[OPERATION_ENTER] : 0;
	return entry ? object_of(scene, __builtin_ctzll(entry))
		     : go_frame_argument(scene->stack, scene->frame);
}

static void add_pool(const struct scene *scene, go_roles inner_roles)
{
	go_roles roles = scene->frame->site.own_roles;
	if (!(roles & POOL_USER_ROLES) || inner_roles & ROLE(SQL_CONNECT) ||
	    (roles & ROLE(HTTP_TRANSPORT) && !(inner_roles & ROLE(HTTP_RESPONSE))))
		return;
	uint64_t receiver = first_argument(scene);
	add_fact(scene->at,
		 roles & ROLE(SQL_HANDLE) ? go_stack_word(scene->stack, receiver) : receiver,
		 FACT_USES_POOL);
}

/* Whether the channel is in the message, or in something that the message points to. */
static bool message_has(const struct scene *scene, size_t send, uint64_t size, uint64_t channel)
{
	uint64_t message = go_value_in(&scene->flow->operations.items[send].element, scene->stack,
				       scene->frame->sp);
	for (size_t i = 0; message && i < LESSER(size / GO_WORD, MESSAGE_WORDS); i++) {
		uint64_t word = go_stack_word(scene->stack, message + i * GO_WORD),
			 inner[MESSAGE_WORDS];
		if (word == channel)
			return true;
		remote_read(scene->program->remote, word, inner, sizeof(inner));
		ARRAY_EACH(field, inner)
			if (*field == channel)
				return true;
	}
	return false;
}

static void find_request_channel(const struct scene *scene)
{
	struct go_position *at = scene->at;
	struct go_trace *trace = &scene->program->traces.all.items[at->trace];
	go_operation_set sent =
		scene->place->past & ~scene->place->here & scene->flow->of_kind[OPERATION_SEND];
	if (!sent)
		return;
	size_t latest = 63 - __builtin_clzll(sent);
	uint64_t channel = object_of(scene, latest);
	if (channel && !trace->sends_its_channel && trace->reply_checks < MOST_REPLY_CHECKS) {
		uint64_t size =
			remote_number(scene->program->remote, channel + GO_CHANNEL_ELEMENT_SIZE, 2);
		trace->reply_checks++;
		for (size_t i = 0; i < at->object_count; i++)
			trace->sends_its_channel |=
				message_has(scene, latest, size, at->objects[i]);
	}
	at->request_channel = trace->sends_its_channel ? channel : 0;
}

/* For the frame that has the select or the receive that its goroutine waits in. */
static void take_channel_wait(const struct scene *scene)
{
	struct go_position *at = scene->at;
	const struct go_place *place = scene->place;
	if (!at->object_count) {
		EACH_OPERATION(i, place->here & scene->flow->of_kind[OPERATION_SEND])
			add_object(at, object_of(scene, i));
		if (at->object_count) {
			at->state = TASK_SEND;
			return;
		}
		EACH_OPERATION(i, place->here)
			add_object(at, object_of(scene, i));
	}
	find_request_channel(scene);
	at->is_in_loop = place->here & place->ahead && !at->request_channel;
}

/* A dial is waited for in the same place as a connection that is in use. */
static void take_http_wait(const struct scene *scene, uint64_t transport)
{
	uint32_t offset = scene->program->layout.connections_limit;
	int64_t limit = offset ? (int64_t)go_stack_word(scene->stack, transport + offset) : 0;
	if (limit > 0)
		add_object(scene->at, transport);
	else
		scene->at->state = TASK_NETWORK;
	scene->at->pool_limit = GREATER(limit, 0);
}

/* The function that waits has the object as its first argument. */
static void take_wait(const struct scene *scene, go_roles all_roles)
{
	struct go_position *at = scene->at;
	go_roles roles = scene->frame->site.own_roles;
	if (at->object_count || !(roles & (ROLE(SEMAPHORE) | ROLE(SEND_WAIT) | ROLE(RECEIVE_WAIT) |
					   ROLE(SQL_CONNECT) | ROLE(HTTP_CONNECT))))
		return;
	uint64_t argument = first_argument(scene);
	if (at->state == TASK_LOCK && roles & ROLE(SEMAPHORE))
		add_object(at, argument - (all_roles & ROLE(MUTEX_WAIT)  ? MUTEX_SEMAPHORE
					   : all_roles & ROLE(READ_LOCK) ? READER_SEMAPHORE
									 : WRITER_SEMAPHORE));
	else if (at->state == TASK_POOL && roles & ROLE(HTTP_CONNECT))
		take_http_wait(scene, argument);
	else if (at->state == TASK_POOL ||
		 ((at->state == TASK_SEND || at->state == TASK_RECEIVE) && roles & ROLE(RUNTIME)))
		add_object(at, argument);
}

void go_facts_of_stopped(struct go_program *program, const struct go_stack *stack,
			 const struct go_walk *walk, struct go_position *at)
{
	go_roles all_roles = program->traces.all.items[at->trace].roles, inner_roles = 0;
	/* A condition variable releases its lock through an interface. */
	int released = all_roles & ROLE(CONDITION) ? 1 : 0;
	bool is_innermost = true;
	for (size_t i = 0; i < walk->depth; i++) {
		const struct go_site *site = &walk->frames[i].site;
		struct scene scene = { program, stack, &walk->frames[i], .at = at };
		/* What these do to their own lock is the caller's one operation. */
		if (!(site->own_roles &
		      (ROLE(LOCK) | ROLE(WRITE_LOCK) | ROLE(UNLOCK) | ROLE(READ_UNLOCK))))
			scene.flow =
				go_flows_find(&program->flows, &program->code, site, &scene.place);
		take_wait(&scene, all_roles);
		add_pool(&scene, inner_roles);
		inner_roles |= site->own_roles;
		if (scene.flow) {
			if (is_innermost && at->state == TASK_RECEIVE)
				take_channel_wait(&scene);
			add_locks(&scene, &released);
			add_channels(&scene);
			add_connections(&scene);
		}
		is_innermost &= (site->own_roles & ROLE(RUNTIME)) != 0;
	}
}

void go_facts_of_running(struct go_program *program, const struct go_stack *stack,
			 const struct go_frame *frame, struct go_position *at)
{
	struct scene scene = { program, stack, frame, .at = at, .is_running = true };
	int released = 0;
	scene.flow = go_flows_find(&program->flows, &program->code, &frame->site, &scene.place);
	if (!scene.flow)
		return;
	add_locks(&scene, &released);
	add_channels(&scene);
	add_connections(&scene);
}
