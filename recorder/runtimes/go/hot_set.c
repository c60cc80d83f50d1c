#include "common/units.h"
#include "recorder/runtimes/go/program.h"

/* One that has not moved for so long, and matters to no queue, leaves a partial set. */
#define COOLING_NS SECOND

enum {
	MOST_READ_WHOLE = 768,
	MOST_HOT = 1024,
	MOST_SCANNED = 4 << 20,
	SCANNED_AT_ONCE = 768,
	MOST_KINDS = 4096,
	RARE = 2,
	VICTIM_TRIES = 8,

	PROCESSORS_AT_ONCE = 4,
	RUN_QUEUE_LENGTH = 256,
	QUEUED_AT_ONCE = 16,
	SUDOGS_AT_ONCE = 4,

	/* The allocator packs g's into pages of this size, and none lies across two. */
	PAGE_BYTES = 8 << 10,
	PAGES = 8,
};

struct pages {
	uint64_t addresses[PAGES];
	uint8_t bytes[PAGES][PAGE_BYTES];
};

static bool read_paged(const struct go_program *program, struct pages *pages, uint64_t address,
		       struct go_g *out)
{
	uint64_t within = address % PAGE_BYTES, page = address - within;
	size_t slot = hash_mix(1, page) % PAGES;
	if (!page || within + program->layout.g_size > PAGE_BYTES)
		return go_g_read(program, address, out);
	if (pages->addresses[slot] != page)
		remote_read_direct(program->remote, page, pages->bytes[slot], PAGE_BYTES);
	pages->addresses[slot] = page;
	return go_g_parse(program, address, pages->bytes[slot] + within, out);
}

static void evict(struct go_hot_set *hot, size_t index)
{
	uint64_t address = hot->goroutines.items[index].address;
	hot->goroutines.items[index] = hot->goroutines.items[--hot->goroutines.count];
	map_set(&hot->by_address, hot->goroutines.items[index].address, index);
	map_remove(&hot->by_address, address);
}

static bool must_stay(const struct go_hot_set *hot, const struct goroutine *goroutine)
{
	return goroutine->holds || goroutine->rare_until > hot->pass;
}

/* NULL if there is no room. The runtime never frees a g, so an address stays good. */
static struct goroutine *admit(struct go_hot_set *hot, uint64_t address)
{
	bool is_new = map_get(&hot->by_address, address) == NO_INDEX;
	if (!address || address % GO_WORD)
		return NULL;
	VECTOR_RESERVE(&hot->goroutines, 1);
	for (int i = 0; is_new && hot->goroutines.count == MOST_HOT; i++) {
		if (i == VICTIM_TRIES)
			return NULL;
		size_t victim = hot->next_victim++ % MOST_HOT;
		if (!must_stay(hot, &hot->goroutines.items[victim]))
			evict(hot, victim);
	}
	return MAP_ITEM(&hot->by_address, &hot->goroutines, address,
			(struct goroutine){ .address = address });
}

/* Those at the list's end are the newest. */
static void admit_new(struct go_program *program, struct go_slice list)
{
	struct go_hot_set *hot = &program->hot;
	uint64_t addresses[MOST_READ_WHOLE];
	size_t most = hot->is_partial ? QUEUED_AT_ONCE : MOST_READ_WHOLE;
	size_t count = LESSER(list.length - LESSER(hot->listed, list.length), most);
	if (!count ||
	    !remote_read_direct(program->remote, list.address + (list.length - count) * GO_WORD,
				addresses, count * GO_WORD))
		return;
	for (size_t i = 0; i < count; i++) {
		/* The list grows before its new member is stored. */
		if (!addresses[i] && !hot->is_partial)
			return;
		struct goroutine *goroutine = admit(hot, addresses[i]);
		if (goroutine)
			goroutine->is_read |= hot->has_begun;
	}
	hot->listed = list.length;
	hot->has_begun = true;
}

/* A run queue keeps its old entries, and a spare sudog still names the last one to wait with it. */
static void admit_from_processor(struct go_program *program, uint64_t p, uint32_t *last_tail)
{
	struct remote *remote = program->remote;
	const typeof(program->layout.p) *at = &program->layout.p;
	uint32_t tail = remote_number(remote, p + at->queue_tail, sizeof(tail));
	for (uint32_t i = 1; i <= LESSER(tail - *last_tail, QUEUED_AT_ONCE); i++)
		admit(&program->hot,
		      remote_word(remote,
				  p + at->queue +
					  (uint64_t)((tail - i) % RUN_QUEUE_LENGTH) * GO_WORD));
	*last_tail = tail;
	admit(&program->hot, remote_word(remote, p + at->next));
	struct go_slice sudogs;
	remote_read(remote, p + at->sudogs, &sudogs, sizeof(sudogs));
	for (uint64_t i = 1; i <= LESSER(sudogs.length, SUDOGS_AT_ONCE); i++) {
		uint64_t sudog =
			remote_word(remote, sudogs.address + (sudogs.length - i) * GO_WORD);
		admit(&program->hot, remote_word(remote, sudog));
	}
}

static void admit_scheduled(struct go_program *program)
{
	struct go_hot_set *hot = &program->hot;
	struct go_slice list;
	remote_read(program->remote, program->processor_list, &list, sizeof(list));
	size_t count = LESSER(list.length, GO_WATCHED_PROCESSORS);
	for (size_t i = 0; i < LESSER(count, PROCESSORS_AT_ONCE); i++) {
		size_t index = hot->next_processor++ % count;
		admit_from_processor(program,
				     remote_word(program->remote, list.address + index * GO_WORD),
				     &hot->queue_tails[index]);
	}
}

/* Goroutines of one kind began in one function and stand at one depth. */
static void scan_one(struct go_program *program, uint64_t address, const struct go_g *g,
		     uint16_t *fingerprint)
{
	struct go_hot_set *hot = &program->hot;
	uint16_t before = *fingerprint;
	*fingerprint = (uint16_t)g->fingerprint;
	if (g->status == STATUS_DEAD)
		return;
	uint64_t kind = map_pair(g->start_pc, g->stack_high - g->sp);
	bool is_rare = g->status == STATUS_WAITING &&
		       (hot->kinds.count < MOST_KINDS || map_get(&hot->kinds, kind) != NO_INDEX) &&
		       map_claim(&hot->kinds, kind, 0)->value++ < RARE;
	if (!is_rare && g->status == STATUS_WAITING && (!before || before == *fingerprint) &&
	    map_get(&hot->queueing_kinds, kind) == NO_INDEX)
		return;
	struct goroutine *goroutine = admit(hot, address);
	if (!goroutine || !is_rare)
		return;
	goroutine->rare_until = hot->pass + 2;
	/* If this one is in a queue, so are the others of its kind. */
	goroutine_update(program, goroutine, *g);
	if (goroutine_is_queued(goroutine))
		map_set(&hot->queueing_kinds, kind, 1);
}

/* Takes turns between the list's ends: the oldest are the workers, and the newest the requests. */
static void scan(struct go_program *program, struct pages *pages, struct go_slice list)
{
	struct go_hot_set *hot = &program->hot;
	size_t length = LESSER(list.length, MOST_SCANNED),
	       parts = (length + SCANNED_AT_ONCE - 1) / SCANNED_AT_ONCE;
	while (hot->fingerprints.count < length)
		VECTOR_PUSH(&hot->fingerprints, 0);
	if (hot->scanned >= parts) {
		hot->scanned = 0;
		hot->pass++;
		map_release(&hot->kinds);
		map_release(&hot->queueing_kinds);
	}
	size_t turn = hot->scanned++;
	size_t first = (turn % 2 ? parts - 1 - turn / 2 : turn / 2) * SCANNED_AT_ONCE,
	       count = LESSER(length - first, SCANNED_AT_ONCE);
	uint64_t addresses[SCANNED_AT_ONCE];
	remote_read_direct(program->remote, list.address + first * GO_WORD, addresses,
			   count * GO_WORD);
	struct go_g g;
	for (size_t i = 0; i < count; i++)
		if (read_paged(program, pages, addresses[i], &g))
			scan_one(program, addresses[i], &g, &hot->fingerprints.items[first + i]);
}

static bool has_cooled(const struct go_program *program, const struct goroutine *goroutine)
{
	if (goroutine->is_listed && (must_stay(&program->hot, goroutine) ||
				     goroutine->is_in_request || goroutine_is_queued(goroutine)))
		return false;
	return program->now_ns - goroutine->moved_ns > COOLING_NS;
}

/* If the reads run out, the next dump begins with those that were left. */
static void update_all(struct go_program *program, struct pages *pages)
{
	struct go_hot_set *hot = &program->hot;
	for (size_t i = 0, first = hot->first_to_read; i < hot->goroutines.count; i++) {
		size_t index = (first + i) % hot->goroutines.count;
		struct goroutine *goroutine = &hot->goroutines.items[index];
		struct go_g g;
		if (!remote_is_spent(program->remote))
			hot->first_to_read = (index + 1) % hot->goroutines.count;
		if (hot->is_partial ? go_g_read(program, goroutine->address, &g)
				    : read_paged(program, pages, goroutine->address, &g))
			goroutine_update(program, goroutine, g);
		else
			goroutine_lose(goroutine, program->now_ns);
	}
}

void go_hot_set_update(struct go_program *program)
{
	struct go_hot_set *hot = &program->hot;
	struct pages pages;
	memset(pages.addresses, 0, sizeof(pages.addresses));
	struct go_slice list;
	remote_read_direct(program->remote, program->goroutine_list, &list, sizeof(list));
	hot->is_partial = list.length > MOST_READ_WHOLE;
	admit_new(program, list);
	if (hot->is_partial) {
		scan(program, &pages, list);
		admit_scheduled(program);
		for (size_t i = hot->goroutines.count; i--;)
			if (hot->goroutines.items[i].moved_ns &&
			    has_cooled(program, &hot->goroutines.items[i]))
				evict(hot, i);
	}
	update_all(program, &pages);
}

void go_hot_set_release(struct go_hot_set *hot)
{
	free(hot->goroutines.items);
	free(hot->fingerprints.items);
	map_release(&hot->by_address);
	map_release(&hot->kinds);
	map_release(&hot->queueing_kinds);
	*hot = (struct go_hot_set){ 0 };
}
