/* Go records no owners, so this matches what goroutines wait at with the facts about the others. */
#include "recorder/runtimes/go/program.h"

enum {
	MOST_NUMBERED = 128,
	MUTEX_IS_LOCKED = 1,
	MUTEX_HAS_WOKEN = 2, /* A goroutine is running that only tries for it. */
};

/* One object may be waited at in several ways. */
enum side {
	SIDE_LOCK,
	SIDE_CONSUMER, /* Senders, and those that await the reply to what they sent. */
	SIDE_PRODUCER,
	SIDE_POOL,
	SIDES,
};

static const enum side side_of_fact[FACT_KINDS] = {
	[FACT_LOCKED] = SIDE_LOCK,           [FACT_READ_LOCKED] = SIDE_LOCK,
	[FACT_SEEMS_LOCKED] = SIDE_LOCK,     [FACT_TOOK_LOCK] = SIDE_LOCK,
	[FACT_WILL_RECEIVE] = SIDE_CONSUMER, [FACT_HAS_SENT] = SIDE_CONSUMER,
	[FACT_WILL_RETURN] = SIDE_PRODUCER,  [FACT_HAS_RECEIVED] = SIDE_PRODUCER,
	[FACT_WILL_SEND] = SIDE_PRODUCER,    [FACT_USES_POOL] = SIDE_POOL,
};

struct queue {
	uint64_t object, pool_limit;
	enum side side;
	uint32_t waiters, number;
	bool has_request;
	uint32_t candidates[FACT_KINDS];
	enum go_fact_kind evidence;     /* FACT_KINDS for none. */
	const struct goroutine *sender; /* One that will send to it. */
};

struct queues {
	struct go_program *program;
	struct map by_object;
	VECTOR(struct queue) all;
	uint32_t numbered;
};

static void queues_release(struct queues *queues)
{
	map_release(&queues->by_object);
	free(queues->all.items);
}

static struct queue *find(const struct queues *queues, uint64_t object, enum side side)
{
	uint32_t index = map_get(&queues->by_object, object * SIDES + side);
	return index < queues->all.count ? &queues->all.items[index] : NULL;
}

static enum side side_of_wait(enum task_state state)
{
	if (state == TASK_LOCK || state == TASK_POOL)
		return state == TASK_LOCK ? SIDE_LOCK : SIDE_POOL;
	return state == TASK_SEND ? SIDE_CONSUMER : SIDE_PRODUCER;
}

static struct go_trace *trace_of(const struct queues *queues, const struct goroutine *goroutine)
{
	return &queues->program->traces.all.items[goroutine->at.trace];
}

/* The channel of the workers that owe it a reply, or 0. */
static uint64_t workers_of(const struct queues *queues, const struct goroutine *goroutine)
{
	const struct go_position *at = &goroutine->at;
	if (at->state != TASK_RECEIVE || !at->object_count)
		return 0;
	return at->request_channel ?: trace_of(queues, goroutine)->worker_channel;
}

static void join(struct queues *queues, const struct goroutine *waiter, uint64_t object,
		 enum side side)
{
	struct queue *queue =
		MAP_ITEM(&queues->by_object, &queues->all, object * SIDES + side,
			 (struct queue){ object, waiter->at.pool_limit, .side = side });
	queue->waiters++;
	queue->has_request |= waiter->is_in_request;
}

static void add_waiter(struct queues *queues, const struct goroutine *waiter)
{
	uint64_t workers = workers_of(queues, waiter);
	if (workers)
		join(queues, waiter, workers, SIDE_CONSUMER);
	for (size_t i = 0; i < waiter->at.object_count; i++)
		join(queues, waiter, waiter->at.objects[i], side_of_wait(waiter->at.state));
}

static void add_candidate(struct queues *queues, const struct goroutine *goroutine)
{
	for (size_t i = 0; i < goroutine->at.fact_count; i++) {
		const struct go_fact *fact = &goroutine->at.facts[i];
		struct queue *queue = find(queues, fact->object, side_of_fact[fact->kind]);
		if (!queue)
			continue;
		queue->candidates[fact->kind]++;
		if (fact->kind == FACT_WILL_SEND)
			queue->sender = goroutine;
	}
}

static bool is_convincing(struct remote *remote, const struct queue *queue, enum go_fact_kind kind)
{
	uint32_t count = queue->candidates[kind];
	switch (kind) {
	case FACT_LOCKED:
		return count == 1;
	case FACT_SEEMS_LOCKED:
		return count == 1 && remote_number(remote, queue->object, 4) & MUTEX_IS_LOCKED;
	case FACT_TOOK_LOCK:
		return count == 1 && (remote_number(remote, queue->object, 4) &
				      (MUTEX_IS_LOCKED | MUTEX_HAS_WOKEN)) == MUTEX_IS_LOCKED;
	case FACT_HAS_SENT:
		/* A channel that carries nothing is a semaphore. */
		return remote_number(remote, queue->object + GO_CHANNEL_ELEMENT_SIZE, 2) <= 1 &&
		       count <= remote_word(remote, queue->object + GO_CHANNEL_CAPACITY);
	case FACT_HAS_RECEIVED:
		return queue->has_request &&
		       count <= remote_word(remote, queue->object + GO_CHANNEL_CAPACITY);
	case FACT_WILL_SEND:
		/* Otherwise it is a worker with nothing to do. */
		return queue->has_request;
	case FACT_USES_POOL:
		/* More than the limit are talking to several hosts. */
		return !queue->pool_limit || count <= queue->pool_limit;
	case FACT_READ_LOCKED:
	case FACT_WILL_RECEIVE:
	case FACT_WILL_RETURN:
	case FACT_KINDS:
		break;
	}
	return true;
}

/* If the best evidence is in doubt, worse evidence cannot settle it. */
static void weigh(struct remote *remote, struct queue *queue)
{
	enum go_fact_kind kind = 0;
	while (kind < FACT_KINDS && !queue->candidates[kind])
		kind++;
	queue->evidence =
		kind < FACT_KINDS && is_convincing(remote, queue, kind) ? kind : FACT_KINDS;
}

/* Once workers have answered two channels that were awaited at one place, all there await them. */
static void learn_workers(const struct queues *queues, const struct goroutine *waiter,
			  const struct queue *queue)
{
	struct go_trace *trace = trace_of(queues, waiter);
	if (!queue->sender || !queue->sender->at.work_channel || queue->waiters > 1 ||
	    waiter->at.is_in_loop)
		return;
	if (trace->answered && trace->answered != queue->object)
		trace->worker_channel = queue->sender->at.work_channel;
	trace->answered = queue->object;
}

static struct queue *choose_queue(const struct queues *queues, const struct goroutine *waiter)
{
	const struct go_position *at = &waiter->at;
	uint64_t workers = workers_of(queues, waiter);
	struct queue *best = workers ? find(queues, workers, SIDE_CONSUMER) : NULL;
	for (size_t i = 0; i < at->object_count; i++) {
		struct queue *queue = find(queues, at->objects[i], side_of_wait(at->state));
		if (!queue)
			continue;
		learn_workers(queues, waiter, queue);
		if (!best || (best->evidence == FACT_KINDS && queue->evidence != FACT_KINDS))
			best = queue;
	}
	/* A number for each idle goroutine's own channel would only keep like tasks apart. */
	if (best && best->side == SIDE_PRODUCER && best->evidence == FACT_KINDS &&
	    (best->waiters == 1 || at->object_count > 1))
		return NULL;
	return best;
}

/* Of those that it holds, the one with the most waiters. */
static uint32_t choose_held(const struct queues *queues, const struct goroutine *goroutine)
{
	const struct queue *best = NULL;
	for (size_t i = 0; i < goroutine->at.fact_count; i++) {
		const struct go_fact *fact = &goroutine->at.facts[i];
		const struct queue *queue = find(queues, fact->object, side_of_fact[fact->kind]);
		if (queue && queue->number && queue->evidence == fact->kind &&
		    queue->number != goroutine->queue && (!best || queue->waiters > best->waiters))
			best = queue;
	}
	return best ? best->number : 0;
}

/* Those with a holder get the numbers first, in case they run out. */
static void number_queues(struct queues *queues, bool with_holder)
{
	VECTOR_EACH(goroutine, &queues->program->hot.goroutines) {
		struct queue *queue = goroutine->queue ? NULL : choose_queue(queues, goroutine);
		if (!queue || (queue->evidence != FACT_KINDS) != with_holder)
			continue;
		if (!queue->number && queues->numbered < MOST_NUMBERED)
			queue->number = ++queues->numbered;
		goroutine->queue = queue->number;
	}
}

void go_find_holders(struct go_program *program)
{
	SCOPED(queues_release) struct queues queues = { .program = program };
	VECTOR_EACH(goroutine, &program->hot.goroutines) {
		goroutine->queue = 0;
		add_waiter(&queues, goroutine);
	}
	VECTOR_EACH(goroutine, &program->hot.goroutines)
		add_candidate(&queues, goroutine);
	VECTOR_EACH(queue, &queues.all)
		weigh(program->remote, queue);
	number_queues(&queues, true);
	number_queues(&queues, false);
	VECTOR_EACH(goroutine, &program->hot.goroutines)
		goroutine->holds = choose_held(&queues, goroutine);
}
