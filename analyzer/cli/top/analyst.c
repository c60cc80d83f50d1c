#include "analyzer/cli/top/analyst.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "analyzer/cli/top/carry.h"

struct analyst {
	const struct analysis_options *options;
	struct carry carry;
	int done_fd;

	bool is_busy;
	pthread_t thread;
	const char *path;
	struct top_view *view;
};

struct error *analyst_new(const struct analysis_options *options, struct analyst **analyst_out)
{
	int done_fd = eventfd(0, EFD_CLOEXEC);
	if (done_fd < 0)
		return error_from_errno("cannot make an eventfd");
	*analyst_out = NEW(struct analyst);
	**analyst_out = (struct analyst){ .options = options, .done_fd = done_fd };
	return NULL;
}

void analyst_free(struct analyst *analyst)
{
	if (analyst->is_busy)
		top_view_free(analyst_collect(analyst));
	carry_release(&analyst->carry);
	close(analyst->done_fd);
	free(analyst);
}

static struct top_view *analyse(struct analyst *analyst)
{
	SCOPED(analysis_release) struct analysis analysis = { 0 };
	AUTO(error_free)
	struct error *err = analysis_run(analyst->path, analyst->options, &analysis);
	if (err)
		return top_view_of_trouble(err->message);
	const bool *in_scope = analysis.result->in_scope;
	struct latency *latency = latency_make(analysis.graph, in_scope);
	carry_over(&analyst->carry, analysis.graph, in_scope, latency);

	return top_view_make(analysis.result, latency);
}

static void *run(void *argument)
{
	struct analyst *analyst = argument;
	analyst->view = analyse(analyst);
	/* One busy window must not leave us large for good. */
	malloc_trim(0);
	eventfd_write(analyst->done_fd, 1);
	return NULL;
}

bool analyst_is_busy(const struct analyst *analyst)
{
	return analyst->is_busy;
}

struct error *analyst_begin(struct analyst *analyst, const char *path)
{
	analyst->path = path;
	/* The handlers that curses installs must run on the thread that draws. */
	sigset_t all, earlier;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &earlier);
	int code = pthread_create(&analyst->thread, NULL, run, analyst);
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	analyst->is_busy = code == 0;
	errno = code;
	return code ? error_from_errno("cannot start a thread") : NULL;
}

int analyst_fd(const struct analyst *analyst)
{
	return analyst->done_fd;
}

struct top_view *analyst_collect(struct analyst *analyst)
{
	pthread_join(analyst->thread, NULL);
	eventfd_t count;
	eventfd_read(analyst->done_fd, &count);
	analyst->is_busy = false;
	return TAKE(analyst->view);
}
