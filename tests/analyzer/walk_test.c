/*
 * Three threads on a CPU each, in rounds of 10 ms:
 *
 *   ms       0    1    2    3    4    5    6    7    8    9    10
 *   client   ==========. . . . . . . . . . . . . . . . . . . . .   woken by server
 *   server   . . . . . ==========z z z z z z z z===============   woken by client, then a timer
 *   retrier  =====. . . . . | . . . . | . . . . . . . . . . . .   two timeouts, then server
 */
#include <unistd.h>

#include "analyzer/cli/analysis.h"
#include "analyzer/path/costs.h"
#include "common/units.h"
#include "tests/suite.h"

enum role {
	IDLE,
	CLIENT,
	SERVER,
	RETRIER
};

enum {
	ROUNDS = 30,
	ROUND_US = 10000,
	RETRY_US = 10
};

static const char *const names[] = { "swapper", "client", "server", "retrier" };

static int tid_of(enum role role)
{
	return role ? 100 + (int)role : 0;
}

static void begin_line(FILE *out, int us, enum role current, enum role cpu, const char *flags)
{
	fprintf(out, "%16s-%d [%03d] %s 50.%06d: ", current ? names[current] : "<idle>",
		tid_of(current), cpu, flags, us);
}

static void switch_to(FILE *out, int us, enum role old, enum role new)
{
	begin_line(out, us, old, old ?: new, "d..2.");
	fprintf(out,
		"sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s ==> "
		"next_comm=%s next_pid=%d next_prio=120\n",
		names[old], tid_of(old), old ? "S" : "R", names[new], tid_of(new));
}

/* IDLE stands for a timer. */
static void wake(FILE *out, int us, enum role waker, enum role woken)
{
	if (!waker) {
		begin_line(out, us, IDLE, IDLE, "d.h2.");
		fputs("hrtimer_expire_entry: hrtimer=1 function=hrtimer_wakeup\n", out);
	}
	begin_line(out, us, waker, waker, waker ? "d..2." : "d.h2.");
	fprintf(out, "sched_waking: comm=%s pid=%d prio=120 target_cpu=%03d\n", names[woken],
		tid_of(woken), woken);
	if (!waker) {
		begin_line(out, us, IDLE, IDLE, "d.h2.");
		fputs("hrtimer_expire_exit: hrtimer=1\n", out);
	}
	switch_to(out, us, IDLE, woken);
}

static void write_trace(FILE *out)
{
	for (enum role role = CLIENT; role <= RETRIER; role++)
		switch_to(out, 0, IDLE, role);
	for (int us = 0; us < ROUNDS * ROUND_US; us += ROUND_US) {
		switch_to(out, us, SERVER, IDLE);
		switch_to(out, us + 1000, RETRIER, IDLE);
		wake(out, us + 2000, CLIENT, SERVER);
		switch_to(out, us + 2000, CLIENT, IDLE);
		wake(out, us + 3000, IDLE, RETRIER);
		switch_to(out, us + 3000 + RETRY_US, RETRIER, IDLE);
		switch_to(out, us + 4000, SERVER, IDLE);
		wake(out, us + 5000, IDLE, RETRIER);
		switch_to(out, us + 5000 + RETRY_US, RETRIER, IDLE);
		wake(out, us + 7000, IDLE, SERVER);
		wake(out, us + ROUND_US, SERVER, CLIENT);
		wake(out, us + ROUND_US, SERVER, RETRIER);
	}
}

struct scene {
	struct analysis_options options;
	struct analysis analysis;
	struct flows *flows;
	struct walker *walker;
	char *steps;
};

static void scene_start(struct scene *scene)
{
	char path[] = P_tmpdir "/whywait-walk-XXXXXX";
	FILE *out = fdopen(mkstemp(path), "w");
	CU_ASSERT_PTR_NOT_NULL_FATAL(out);
	write_trace(out);
	CU_ASSERT_EQUAL(fclose(out), 0);
	scene->options = (struct analysis_options)DEFAULT_ANALYSIS_OPTIONS;
	struct error *err = analysis_run(path, &scene->options, &scene->analysis);
	unlink(path);
	ASSERT_OK(err);
	scene->flows = flows_find(scene->analysis.graph, &scene->analysis.selection);
	CU_ASSERT_EQUAL_FATAL(scene->flows->all.count, 1);
	scene->walker = walker_new(scene->flows);
}

static void scene_release(struct scene *scene)
{
	walker_free(scene->walker);
	flows_free(scene->flows);
	analysis_release(&scene->analysis);
	free(scene->steps);
}

static uint32_t thread_of(const struct scene *scene, enum role role)
{
	const struct timeline *timeline = scene->flows->graph->timeline;
	uint32_t thread = 0;
	while (timeline->threads.items[thread].tid != tid_of(role))
		thread++;
	return thread;
}

static const char *name_of(const struct scene *scene, uint32_t group)
{
	return graph_vertex(scene->flows->graph, group)->name;
}

static int64_t walk(struct scene *scene, enum role role, int64_t from_us, int64_t back_to_us,
		    struct visitor visitor)
{
	return walk_from(scene->walker, scene->flows->all.items, thread_of(scene, role),
			 (struct interval){ back_to_us * MICROSECOND, from_us * MICROSECOND },
			 visitor);
}

static void describe(void *context, const struct step *step)
{
	struct scene *scene = context;
	text_append(&scene->steps, "%g-%g %s %s; ", (double)step->time.end_ns / MILLISECOND,
		    (double)step->time.start_ns / MILLISECOND, name_of(scene, step->vertex),
		    resource_name(step->resource));
}

static bool walks(struct scene *scene, enum role role, int64_t from_us, int64_t back_to_us,
		  const char *expected)
{
	free(scene->steps);
	scene->steps = text_copy("");
	int64_t reached_ns =
		walk(scene, role, from_us, back_to_us, (struct visitor){ describe, scene });
	CU_ASSERT_EQUAL(reached_ns, back_to_us * MICROSECOND);
	if (strcmp(scene->steps, expected) == 0)
		return true;
	fprintf(stderr, "the walk was: %s\n", scene->steps);
	return false;
}

static void a_walk_starts_and_stops_in_mid_run(void)
{
	SCOPED(scene_release) struct scene scene = { 0 };
	scene_start(&scene);
	CU_ASSERT(walks(&scene, CLIENT, 101500, 91000,
			"101.5-100 client cpu; 100-97 server cpu; 97-94 server timer; "
			"94-92 server cpu; 92-91 client cpu; "));
	CU_ASSERT(walks(&scene, SERVER, 108000, 107500, "108-107.5 server cpu; "));
	CU_ASSERT(walks(&scene, SERVER, 108000, 108000, ""));
}

static void in_mid_wait_it_goes_to_the_later_waker(void)
{
	SCOPED(scene_release) struct scene scene = { 0 };
	scene_start(&scene);
	CU_ASSERT(walks(&scene, CLIENT, 106000, 99000,
			"106-104 server timer; 104-102 server cpu; 102-100 client cpu; "
			"100-99 server cpu; "));
	CU_ASSERT(walks(&scene, SERVER, 101000, 99000, "101-100 client cpu; 100-99 server cpu; "));
	CU_ASSERT(walks(&scene, SERVER, 106000, 105000, "106-105 server timer; "));
}

static void among_retries_it_goes_to_the_waker_of_the_last(void)
{
	SCOPED(scene_release) struct scene scene = { 0 };
	scene_start(&scene);
	CU_ASSERT(walks(&scene, RETRIER, 104500, 99000,
			"104.5-104 server timer; 104-103.01 server cpu; 103.01-103 retrier cpu; "
			"103-102 server cpu; 102-101 client cpu; 101-100 retrier cpu; "
			"100-99 server cpu; "));
	/* The server is itself in mid-wait, for the client. */
	CU_ASSERT(walks(&scene, RETRIER, 101500, 100000,
			"101.5-101 client cpu; 101-100 retrier cpu; "));
}

static void one_walker_serves_walks_in_any_order(void)
{
	SCOPED(scene_release) struct scene scene = { 0 };
	scene_start(&scene);
	uint64_t seed = 1;
	for (int i = 0; i < 200; i++) {
		enum role role = CLIENT + random_below(&seed, 3);
		int64_t from_us = 2 * ROUND_US + random_below(&seed, (ROUNDS - 2) * ROUND_US),
			back_to_us = from_us - 1 - random_below(&seed, 2 * ROUND_US);
		struct scene fresh = scene;
		fresh.walker = walker_new(scene.flows);
		fresh.steps = NULL;
		walk(&fresh, role, from_us, back_to_us, (struct visitor){ describe, &fresh });
		CU_ASSERT(walks(&scene, role, from_us, back_to_us, fresh.steps));
		walker_free(fresh.walker);
		free(fresh.steps);
	}
}

static void several_walks_add_up_in_one_tree(void)
{
	SCOPED(scene_release) struct scene scene = { 0 };
	scene_start(&scene);
	SCOPED(costs_release)
	struct costs costs = costs_start(scene.analysis.graph,
					 (struct interval){ 0, MICROSECOND * ROUNDS * ROUND_US });
	struct visitor visitor = { costs_add, &costs };
	walk(&scene, CLIENT, 210000, 200000, visitor);
	walk(&scene, CLIENT, 56000, 51000, visitor);
	walk(&scene, SERVER, 209000, 206000, visitor); /* Time that two walks share counts twice. */
	costs_settle(&costs);
	CU_ASSERT_EQUAL(costs.total_ns, 18 * MILLISECOND);
	AUTO(free) char *items = text_copy("");
	VECTOR_EACH(cost, &costs.items)
		text_append(&items, "%s %s %g in %d; ", name_of(&scene, cost->item.vertex),
			    resource_name(cost->item.resource), (double)cost->time_ns / MILLISECOND,
			    (int)cost->count);
	CU_ASSERT_STRING_EQUAL(items,
			       "server cpu 9 in 4; server timer 6 in 3; client cpu 3 in 2; ");
}

int main(void)
{
	return RUN_SUITE(TEST(a_walk_starts_and_stops_in_mid_run),
			 TEST(in_mid_wait_it_goes_to_the_later_waker),
			 TEST(among_retries_it_goes_to_the_waker_of_the_last),
			 TEST(one_walker_serves_walks_in_any_order),
			 TEST(several_walks_add_up_in_one_tree));
}
