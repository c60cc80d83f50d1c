/* What a stack says about a wait, by a table of rules. */
#pragma once

#include "analyzer/symbols/stacks.h"
#include "analyzer/timeline/timeline.h"
#include "common/options.h"

enum wait_kind {
	WAIT_ANY, /* Not known. In the table: it depends on what ends the wait. */
	WAIT_HANDOFF,
	WAIT_LOCK,
	WAIT_DEVICE,
	WAIT_SLEEP,
	WAIT_KERNEL_TIMER,
	WAIT_POLL,
	WAIT_IDLE,
	WAIT_EXTERNAL,
};

struct cause {
	const char *name;    /* Stable and dotted, as "lock.file"; or NULL. */
	enum wait_kind kind; /* What such a wait is as a rule. */
	const char *words;   /* "fsync"; "in some_function" if no rule fits; NULL for no frames. */
	bool is_idle;        /* The thread chose to wait: it had nothing to do. */
	bool has_rule;
};

/* For the waits that no stack explains. */
#define CAUSE_SPIN \
	((struct cause){ "lock.user", WAIT_LOCK, "spinning on a lock", .has_rule = true })
#define CAUSE_IDLE_IN_KERNEL ((struct cause){ .words = "idle kernel thread", .is_idle = true })
#define CAUSE_ASLEEP ((struct cause){ .words = "asleep throughout", .is_idle = true })
#define CAUSE_RUN_QUEUE ((struct cause){ .words = "waiting for a CPU" })
#define LABEL_OF_IDLE_CPU "an idle CPU"
/* These share the name "process.stopped" with a stop by a signal. */
#define WORDS_OF_FROZEN "frozen"
#define WORDS_OF_TRACED "stopped by a debugger"
#define CAUSE_NAME_OF_CLASS "runtime.class"
#define CAUSE_NAME_OF_GIL "runtime.gil"
#define CAUSE_NAME_OF_QUOTA "cgroup.cpu"
#define CAUSE_NAME_OF_AFFINITY "cpu.affinity"
#define CAUSE_NAME_OF_LATENCY "net.latency"
#define CAUSE_NAME_OF_BANDWIDTH "net.bandwidth"
struct cause cause_by_waker(enum kind waker, bool is_interruptible);
/* For a wait that one of TCP's timers ended. The trigger may be unknown. */
struct cause cause_by_tcp_timer(enum trigger trigger);

/* The name may be NULL. One that ends in a dot stands for all that begin so. */
static inline bool cause_is(const char *name, const char *wanted)
{
	size_t length = strlen(wanted);
	return name && strncmp(name, wanted, length + (wanted[length - 1] != '.')) == 0;
}

struct causes;

/* The built-in rules, and those in the files, which win over them. */
struct error *causes_load(const word_vector *files, struct causes **causes_out) MUST_CHECK;
void causes_free(struct causes *causes);
DEFINE_AUTO(struct causes, causes_free)

/* The answer is kept by the stack's number. Its words are good until causes_forget. */
struct cause causes_of(struct causes *causes, struct stacks *stacks, uint32_t stack);
/* The same for bare frames, and a call as stacks_call gives it. */
struct cause causes_match(struct causes *causes, const frame_vector *frames, const char *call);
/* Drops the kept answers. Call it before asking about another set of stacks. */
void causes_forget(struct causes *causes);

/* The text of the built-in table. */
const char *causes_built_in(void);

/*
 * Of a server's idle workers one listens, and the rest wait for its lock. An event loop may hold a
 * mutex for any reason, so beside a poll only a file lock counts.
 */
static inline bool cause_is_turn_to_listen(const char *lock, const char *holders_wait)
{
	return cause_is(lock, "lock.") &&
	       (cause_is(holders_wait, "socket.accept") ||
		(cause_is(holders_wait, "event.poll") && cause_is(lock, "lock.file")));
}
