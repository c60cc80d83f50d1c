#include "recorder/runtimes/go/facts.h"

enum {
	COPIED_BYTES = 16 << 10,
	OUTER_BYTES = 8 << 10,
	LARGEST_STACK = 1 << 30,
	BEING_SCANNED = 0x1000,
	ATTEMPTS = 3,
};

static uint64_t word_at(const uint8_t *bytes, uint32_t offset)
{
	uint64_t word;
	memcpy(&word, bytes + offset, sizeof(word));
	return word;
}

bool go_g_parse(const struct go_program *program, uint64_t address, const uint8_t *bytes,
		struct go_g *out)
{
	/* 8 is having its stack moved, 9 was preempted, and 10 was found to wait for ever. */
	static const enum go_status statuses[] = {
		[1] = STATUS_RUNNABLE, [2] = STATUS_RUNNING, [3] = STATUS_SYSCALL,
		[4] = STATUS_WAITING,  [8] = STATUS_RUNNING, [9] = STATUS_RUNNABLE,
		[10] = STATUS_WAITING,
	};
	const typeof(program->layout.g) *at = &program->layout.g;
	uint32_t number = (uint32_t)word_at(bytes, at->status) & ~BEING_SCANNED;
	enum go_status status = number < ARRAY_SIZE(statuses) ? statuses[number] : STATUS_DEAD;
	*out = (struct go_g){
		.status = status,
		.id = word_at(bytes, at->id),
		.parent_id = at->parent_id ? word_at(bytes, at->parent_id) : 0,
		.m = word_at(bytes, at->m),
		.start_pc = word_at(bytes, at->start_pc),
		.stack_low = word_at(bytes, at->stack_low),
		.stack_high = word_at(bytes, at->stack_high),
		.top_sp = word_at(bytes, at->top_sp),
		.sp = word_at(bytes, status == STATUS_SYSCALL ? at->syscall_sp : at->sp),
		.pc = word_at(bytes, status == STATUS_SYSCALL ? at->syscall_pc : at->pc),
	};
	/* The scheduler counts the times that each goroutine stops running, in one byte. */
	uint64_t hash = hash_mix(out->id, map_pair(status, bytes[at->runs]));
	out->fingerprint = hash_mix(hash_mix(hash, out->sp), out->pc) | 1;
	return word_at(bytes, at->self) == address;
}

bool go_g_read(const struct go_program *program, uint64_t address, struct go_g *out)
{
	uint8_t bytes[GO_LARGEST_G];
	bool is_read = remote_read_direct(program->remote, address, bytes, program->layout.g_size);
	return go_g_parse(program, address, bytes, out) && is_read;
}

int32_t go_g_thread(const struct go_program *program, const struct go_g *g)
{
	int32_t inner = 0;
	if (g->m)
		remote_read_direct(program->remote, g->m + program->layout.m_thread, &inner,
				   sizeof(inner));
	return subject_thread(program->code.subject, inner);
}

static bool has_stack(const struct go_g *g, uint64_t sp)
{
	return sp >= g->stack_low && sp < g->stack_high && sp % GO_WORD == 0 &&
	       g->stack_high - g->stack_low <= LARGEST_STACK;
}

static bool is_whole(const struct go_walk *walk, const struct go_g *g)
{
	if (walk->end == WALK_TOP)
		return walk->frames[walk->depth - 1].sp == g->top_sp;
	return walk->end != WALK_LOST;
}

/* Returns false if it moved meanwhile, and then g is the newer one. */
static bool read_stopped(struct go_program *program, struct goroutine *goroutine, struct go_g *g)
{
	char bytes[COPIED_BYTES];
	size_t size = LESSER(g->stack_high - g->sp, sizeof(bytes));
	struct go_stack stack = { g->sp, { bytes, size }, program->remote };
	struct go_walk walk;
	struct go_site site;
	walk.end = WALK_LOST;
	if (has_stack(g, g->sp) && remote_read_direct(program->remote, g->sp, bytes, size)) {
		bool is_new = go_code_site(&program->code, g->pc, &site) && site.entry == g->pc;
		go_unwind(&program->code, &stack, g->pc - !is_new, g->sp, &walk);
	}
	uint32_t trace = is_whole(&walk, g) ? go_traces_find(&program->traces, &walk) : NO_INDEX;
	/* A torn copy is not a stack that was seen before, so only new ones need a second look. */
	if (trace == NO_INDEX || g->status == STATUS_SYSCALL) {
		uint64_t before = g->fingerprint;
		if (!go_g_read(program, goroutine->address, g) || g->fingerprint != before)
			return false;
	}
	if (trace == NO_INDEX && is_whole(&walk, g))
		trace = go_traces_add(&program->traces, &program->code, &walk);
	if (trace == NO_INDEX)
		return true;
	struct go_position *at = &goroutine->at;
	at->trace = trace;
	at->is_serving = program->traces.all.items[trace].roles & ROLE(SERVE);
	if (g->status == STATUS_WAITING)
		at->state = program->traces.all.items[trace].state;
	go_facts_of_stopped(program, &stack, &walk, at);
	return true;
}

/*
 * A running goroutine's stack pointer is in a register, but its outer frames stay put. This finds
 * the return addresses that lead up to the top. Some are left over from calls that have ended, so
 * they serve as evidence and are never shown.
 */
static void read_running(struct go_program *program, struct go_position *at, const struct go_g *g)
{
	uint64_t words[OUTER_BYTES / GO_WORD], callees[OUTER_BYTES / GO_WORD];
	bool is_linked[OUTER_BYTES / GO_WORD] = { false };
	if (!has_stack(g, g->top_sp))
		return;
	size_t count = LESSER(g->top_sp - g->stack_low, sizeof(words)) / GO_WORD;
	struct go_stack stack = { g->top_sp - count * GO_WORD,
				  { (const char *)words, count * GO_WORD },
				  program->remote };
	if (!count || !remote_read_direct(program->remote, stack.address, words, count * GO_WORD))
		return;
	is_linked[count - 1] = true;
	callees[count - 1] = g->start_pc;
	for (size_t i = count - 1; i--;) {
		struct go_frame frame = { .sp = stack.address + (i + 1) * GO_WORD };
		if (!go_code_site(&program->code, words[i] - 1, &frame.site))
			continue;
		size_t caller = i + 1 + frame.site.frame_size / GO_WORD;
		if (!frame.site.frame_size || caller >= count || !is_linked[caller] ||
		    (callees[caller] && callees[caller] != frame.site.entry))
			continue;
		is_linked[i] = true;
		callees[i] = frame.site.callee;
		at->is_serving |= (frame.site.own_roles | frame.site.inlined_roles) & ROLE(SERVE);
		go_facts_of_running(program, &stack, &frame, at);
	}
}

/* Returns false if it is not known yet. */
static bool identify(struct go_program *program, struct goroutine *goroutine, const struct go_g *g)
{
	struct go_site start;
	if (g->status == STATUS_DEAD || !go_code_site(&program->code, g->start_pc, &start)) {
		goroutine->is_listed = false;
		goroutine->is_read |= g->status == STATUS_DEAD && g->id;
		return false;
	}
	if (g->id != goroutine->id)
		*goroutine =
			(struct goroutine){ goroutine->address, g->id, g->parent_id,
					    .born_ns = goroutine->is_read ? program->now_ns : 0,
					    .rare_until = goroutine->rare_until };
	goroutine->is_read = true;
	goroutine->starts_in_library = start.is_standard;
	goroutine->is_listed = !(start.own_roles & ROLE(RUNTIME)) || start.own_roles & ROLE(MAIN);
	return goroutine->is_listed;
}

/* A consumer that is seldom idle may have left the function in which it receives. */
static void remember_channel(struct goroutine *goroutine)
{
	struct go_position *at = &goroutine->at;
	goroutine->is_worker |= at->is_in_loop;
	if (at->state == TASK_RECEIVE && at->object_count == 1) {
		if (goroutine->received_from != at->objects[0])
			goroutine->times_received = 0;
		goroutine->received_from = at->objects[0];
		goroutine->times_received = LESSER(goroutine->times_received + 1, 2);
	} else if (goroutine->times_received == 2 && !at->is_serving) {
		go_facts_add_unless_known(at, goroutine->received_from, FACT_WILL_RECEIVE);
	}
}

void goroutine_update(struct go_program *program, struct goroutine *goroutine, struct go_g g)
{
	static const enum task_state states[] = { [STATUS_RUNNABLE] = TASK_RUNNABLE,
						  [STATUS_RUNNING] = TASK_ON_THREAD,
						  [STATUS_SYSCALL] = TASK_ON_THREAD,
						  [STATUS_WAITING] = TASK_OTHER };
	bool is_on_thread = g.status == STATUS_RUNNING || g.status == STATUS_SYSCALL;
	if (g.fingerprint == goroutine->fingerprint && !is_on_thread)
		return;
	if (goroutine_is_queued(goroutine))
		map_set(&program->left, goroutine->at.objects[0], 0);
	bool is_settled = false;
	for (int i = 0; i < ATTEMPTS && !is_settled; i++) {
		is_settled = !identify(program, goroutine, &g);
		goroutine->at = (struct go_position){ states[g.status], .trace = NO_INDEX };
		if (is_settled)
			break;
		goroutine->at.tid = go_g_thread(program, &g);
		if (g.status == STATUS_RUNNING)
			read_running(program, &goroutine->at, &g);
		is_settled = g.status == STATUS_RUNNING || read_stopped(program, goroutine, &g);
	}
	remember_channel(goroutine);
	goroutine->moved_ns = program->now_ns;
	goroutine->fingerprint =
		is_settled && !remote_is_spent(program->remote) ? g.fingerprint : 0;
}

void goroutine_lose(struct goroutine *goroutine, int64_t now_ns)
{
	goroutine->is_listed = false;
	goroutine->fingerprint = 0;
	goroutine->at = (struct go_position){ .trace = NO_INDEX };
	goroutine->moved_ns = goroutine->moved_ns ?: now_ns;
}
