#include "common/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "common/memory.h"

struct jobs {
	void (*run)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
};

static void *work(void *argument)
{
	struct jobs *jobs = argument;
	for (size_t index; (index = atomic_fetch_add(&jobs->next, 1)) < jobs->count;)
		jobs->run(jobs->context, index);
	return NULL;
}

static size_t usable_cpus(void)
{
	cpu_set_t allowed;
	/* That fails on a machine with more CPUs than the set has room for. */
	long count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
			     ? CPU_COUNT(&allowed)
			     : sysconf(_SC_NPROCESSORS_ONLN);
	return GREATER(count, 1);
}

void parallel_for(size_t count, void (*run)(void *context, size_t index), void *context)
{
	struct jobs jobs = { run, context, count, 0 };
	size_t cpus = usable_cpus(), wanted = LESSER(count, cpus), started = 0;
	AUTO(free) pthread_t *threads = NEW_ARRAY(pthread_t, wanted + 1);
	/* The caller works too, so all is done even if no thread can be started. */
	while (started + 1 < wanted && pthread_create(&threads[started], NULL, work, &jobs) == 0)
		started++;
	work(&jobs);
	while (started)
		pthread_join(threads[--started], NULL);
}
