/* A case that the kernel cannot see into, and which says what it does through whywait.h. */
#include "common/whywait.h"
#include "tests/workloads/cases.h"

struct ticket_lock {
	const struct settings *settings;
	atomic_uint next, serving;
};

static void take_turn(struct ticket_lock *lock)
{
	unsigned ticket = atomic_fetch_add(&lock->next, 1);
	whywait_spin_begin(lock);
	while (lock->serving != ticket)
		continue;
	whywait_spin_end(lock);
}

static void end_turn(struct ticket_lock *lock)
{
	whywait_spin_release(lock);
	lock->serving++;
}

static void flush_under_lock(struct ticket_lock *lock)
{
	WHYWAIT_SCOPE("flush");
	sleep_us(eased(lock->settings, 3000));
}

static void update(void *argument)
{
	for (struct ticket_lock *lock = argument;; count_operation(lock->settings)) {
		take_turn(lock);
		flush_under_lock(lock);
		end_turn(lock);
		compute_us(100);
		whywait_progress("update");
	}
}

void start_spin_lock(const struct settings *settings)
{
	struct ticket_lock lock = { .settings = settings };
	spawn_pool("updater", 2, update, KEEP(lock));
}
