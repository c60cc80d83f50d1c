#include "recorder/slow/watch.h"

#include "common/heap.h"
#include "recorder/slow/marked.h"
#include "recorder/slow/members.h"
#include "recorder/slow/sockets.h"
#include "recorder/slow/stalls.h"

struct strand {
	struct trail *trail;
	sign_vector signs;
	size_t next;
};

struct watch {
	int64_t limit_ns;
	VECTOR(struct strand) strands;  /* That of the marks comes first. */
	int64_t seen_ns, marks_seen_ns; /* Every sign before these has been seen. */
	int64_t blind_until_ns;
	bool has_warned;
	struct members members;
	struct stalls stalls;
	struct sockets sockets;
	struct marked marked;
};

static struct trail *add_strand(struct watch *watch)
{
	VECTOR_PUSH(&watch->strands, (struct strand){ .trail = trail_new() });
	return VECTOR_LAST(&watch->strands)->trail;
}

struct watch *watch_new(const struct target *target, int64_t limit_ns)
{
	struct watch *watch = NEW(struct watch);
	*watch = (struct watch){ limit_ns, .stalls.limit_ns = limit_ns,
				 .sockets.limit_ns = limit_ns, .marked.limit_ns = limit_ns };
	members_init(&watch->members, target);
	add_strand(watch);
	return watch;
}

void watch_free(struct watch *watch)
{
	if (!watch)
		return;
	VECTOR_EACH(strand, &watch->strands) {
		trail_free(strand->trail);
		free(strand->signs.items);
	}
	free(watch->strands.items);
	members_release(&watch->members);
	stalls_release(&watch->stalls);
	sockets_release(&watch->sockets);
	marked_release(&watch->marked);
	free(watch);
}

struct trail *watch_add_cpu(struct watch *watch)
{
	return watch ? add_strand(watch) : NULL;
}

struct trail *watch_marks(struct watch *watch)
{
	return watch ? watch->strands.items[0].trail : NULL;
}

void watch_note_command(struct watch *watch, int32_t pid)
{
	if (watch)
		members_note_command(&watch->members, pid);
}

void watch_restart(struct watch *watch, int64_t now_ns)
{
	if (!watch)
		return;
	watch->blind_until_ns = GREATER(watch->blind_until_ns, now_ns);
	stalls_release(&watch->stalls);
	sockets_forget_requests(&watch->sockets);
	marked_release(&watch->marked);
}

static void see(struct watch *watch, const struct sign *sign, slow_vector *found)
{
	bool is_blind = sign->time_ns <= watch->blind_until_ns;
	switch (sign->kind) {
	case SIGN_LOSS:
		watch_restart(watch, (int64_t)sign->id);
		break;
	case SIGN_BIRTH:
		members_note_birth(&watch->members, sign->tid, (int32_t)sign->detail);
		break;
	case SIGN_WAKE:
	case SIGN_SLEEP:
	case SIGN_DEATH:
		if (!is_blind)
			stalls_see(&watch->stalls, sign, found);
		break;
	case SIGN_SERVER:
	case SIGN_TCP_ARRIVAL:
	case SIGN_UNIX_ARRIVAL:
	case SIGN_READ:
	case SIGN_SEND:
		if (!is_blind || sign->kind == SIGN_SERVER)
			sockets_see(&watch->sockets, sign, found);
		break;
	case SIGN_REQUEST_BEGIN:
		/* Anyone may make marks, and must not be able to crowd out the target's. */
		if (!is_blind &&
		    members_include(&watch->members, (int32_t)sign->detail, watch->seen_ns))
			marked_see(&watch->marked, sign, found);
		break;
	case SIGN_REQUEST_END:
	case SIGN_MARKS_LOST:
		marked_see(&watch->marked, sign, found);
	}
}

/* The marks set no bound: nobody reads them while no program makes any. */
static int64_t complete_on_all_cpus(const struct watch *watch)
{
	int64_t all_ns = INT64_MAX;
	for (size_t i = 1; i < watch->strands.count; i++) {
		int64_t own_ns = trail_complete_ns(watch->strands.items[i].trail);
		all_ns = LESSER(all_ns, own_ns);
	}
	return all_ns;
}

static void take_signs(struct watch *watch, heap *queue)
{
	watch->seen_ns = complete_on_all_cpus(watch);
	int64_t marks_ns = trail_complete_ns(watch_marks(watch));
	watch->marks_seen_ns = LESSER(marks_ns, watch->seen_ns);
	VECTOR_EACH(strand, &watch->strands) {
		if (!trail_take(strand->trail, watch->seen_ns, &strand->signs) &&
		    !watch->has_warned) {
			say("warning: events came too fast for --save-slower-than, which may miss "
			    "something slow");
			watch->has_warned = true;
		}
		strand->next = 0;
		if (strand->signs.count)
			heap_push(queue, strand->signs.items[0].time_ns,
				  strand - watch->strands.items);
	}
}

static void keep_members(struct watch *watch, const slow_vector *all, slow_vector *found)
{
	VECTOR_EACH(slow, all)
		if (members_include(&watch->members, slow->tid, watch->seen_ns))
			VECTOR_PUSH(found, *slow);
}

void watch_find_ended(struct watch *watch, slow_vector *found)
{
	SCOPED(vector_release) heap queue = { 0 };
	SCOPED(vector_release) slow_vector all = { 0 };
	take_signs(watch, &queue);
	while (queue.count) {
		struct strand *strand = &watch->strands.items[queue.items[0].index];
		see(watch, &strand->signs.items[strand->next++], &all);
		if (strand->next < strand->signs.count)
			heap_rekey_top(&queue, strand->signs.items[strand->next].time_ns);
		else
			heap_pop(&queue);
	}
	keep_members(watch, &all, found);
}

void watch_find_open(struct watch *watch, int64_t patience_ns, slow_vector *found)
{
	SCOPED(vector_release) slow_vector all = { 0 };
	int64_t least_ns = watch->limit_ns + patience_ns;
	stalls_find_open(&watch->stalls, watch->seen_ns, least_ns, &all);
	marked_find_open(&watch->marked, watch->marks_seen_ns, least_ns, &all);
	keep_members(watch, &all, found);
}
