/* Cases in which threads wait for each other's locks. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/workloads/cases.h"

struct convoy {
	const struct settings *settings;
	pthread_mutex_t lock;
};

static void work_under_lock(void *argument)
{
	for (struct convoy *convoy = argument;; count_operation(convoy->settings)) {
		pthread_mutex_lock(&convoy->lock);
		sleep_us(eased(convoy->settings, 3000));
		pthread_mutex_unlock(&convoy->lock);
		compute_us(200);
	}
}

static void spawn_workers(const struct settings *settings, int count)
{
	struct convoy convoy = { settings, PTHREAD_MUTEX_INITIALIZER };
	spawn_pool("worker", count, work_under_lock, KEEP(convoy));
}

void start_mutex(const struct settings *settings)
{
	spawn_workers(settings, 4);
}

void start_convoy(const struct settings *settings)
{
	spawn_workers(settings, (int)strtol(settings->argument, NULL, 10));
}

struct table {
	const struct settings *settings;
	pthread_rwlock_t lock;
};

static void read_and_rewrite(void *argument)
{
	struct table *table = argument;
	for (unsigned turn = gettid();; turn++) {
		if (turn % 8 == 0) {
			pthread_rwlock_wrlock(&table->lock);
			sleep_us(eased(table->settings, 6000));
		} else {
			pthread_rwlock_rdlock(&table->lock);
			compute_us(100);
		}
		pthread_rwlock_unlock(&table->lock);
		count_operation(table->settings);
	}
}

void start_rwlock(const struct settings *settings)
{
	struct table table = { settings, PTHREAD_RWLOCK_INITIALIZER };
	spawn_pool("worker", 6, read_and_rewrite, KEEP(table));
}

struct solver {
	const struct settings *settings;
	pthread_barrier_t *barrier;
	long step_us;
};

static void solve(void *argument)
{
	for (const struct solver *solver = argument;; count_operation(solver->settings)) {
		compute_us(solver->step_us);
		pthread_barrier_wait(solver->barrier);
	}
}

void start_barrier(const struct settings *settings)
{
	pthread_barrier_t *barrier = malloc(sizeof(*barrier));
	require(barrier && pthread_barrier_init(barrier, NULL, 4) == 0, "barrier");
	struct solver quick = { settings, barrier, 400 };
	struct solver straggler = { settings, barrier, eased(settings, 6000) };
	spawn_pool("solver", 3, solve, KEEP(quick));
	spawn("solver-4", solve, KEEP(straggler));
}

struct transfer {
	const struct settings *settings;
	pthread_mutex_t *first, *second;
	long swap_at_us; /* When it begins to take the locks in the other order; 0 for never. */
};

static void transfer_forever(void *argument)
{
	for (const struct transfer *transfer = argument;; count_operation(transfer->settings)) {
		bool swap = transfer->swap_at_us && now_us() > transfer->swap_at_us;
		pthread_mutex_lock(swap ? transfer->second : transfer->first);
		sleep_us(2000);
		pthread_mutex_lock(swap ? transfer->first : transfer->second);
		pthread_mutex_unlock(transfer->first);
		pthread_mutex_unlock(transfer->second);
		compute_us(200);
	}
}

void start_deadlock(const struct settings *settings)
{
	struct transfer debit = { settings, &queue_new()->lock, &queue_new()->lock, 0 };
	struct transfer credit = debit;
	if (!settings->eased)
		credit.swap_at_us = now_us() + (long)(settings->seconds * 0.3e6);
	spawn("debit", transfer_forever, KEEP(debit));
	spawn("credit", transfer_forever, KEEP(credit));
}
