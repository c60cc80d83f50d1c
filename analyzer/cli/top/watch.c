#include "analyzer/cli/top/watch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "analyzer/cli/top/analyst.h"
#include "analyzer/cli/top/feed.h"
#include "analyzer/cli/top/screen.h"
#include "analyzer/cli/top/terminal.h"

struct watch {
	const struct watch_options *options;
	int signal_fd;
	struct feed *feed;
	struct analyst *analyst;
	struct terminal *terminal; /* NULL for plain output. */
	struct screen screen;
	struct top_view *view;
	uint64_t shown, skipped;
	bool must_quit;
};

static void leave_terminal(struct watch *watch)
{
	if (watch->terminal)
		terminal_close(TAKE(watch->terminal));
}

static void watch_release(struct watch *watch)
{
	leave_terminal(watch);
	feed_stop(watch->feed);
	if (watch->analyst)
		analyst_free(watch->analyst);
	top_view_free(watch->view);
	close_on_exit(&watch->signal_fd);
}

static struct error *capture_signals(struct watch *watch)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGWINCH };
	sigset_t captured;
	sigemptyset(&captured);
	ARRAY_EACH(number, numbers) {
		struct sigaction action;
		sigaction(*number, NULL, &action);
		if (*number != SIGHUP || action.sa_handler != SIG_IGN) /* nohup */
			sigaddset(&captured, *number);
	}
	sigprocmask(SIG_BLOCK, &captured, NULL);
	watch->signal_fd = signalfd(-1, &captured, SFD_CLOEXEC | SFD_NONBLOCK);
	return watch->signal_fd < 0 ? error_from_errno("cannot listen for signals") : NULL;
}

static struct error *on_windows(struct watch *watch)
{
	uint64_t windows = 0;
	TRY(feed_read(watch->feed, &windows));
	watch->skipped += windows;
	if (!windows || analyst_is_busy(watch->analyst))
		return NULL;
	const char *path = NULL;
	/* After a long stop, we can meet a window just as it is rotated away. */
	AUTO(error_free) struct error *err = feed_keep_window(watch->feed, &path);
	if (err)
		return err->code == ENOENT ? NULL : TAKE(err);
	watch->skipped--;
	return analyst_begin(watch->analyst, path);
}

static struct error *on_view(struct watch *watch)
{
	struct top_view *view = analyst_collect(watch->analyst);
	top_view_stamp(view, watch->skipped);
	watch->skipped = 0;
	if (watch->screen.is_frozen) {
		top_view_free(view);
		return NULL;
	}
	top_view_free(watch->view);
	watch->view = view;
	latency_sort(view->latency, watch->screen.order);
	/* The last view is printed, or it would vanish with the screen. */
	if (++watch->shown == watch->options->iterations) {
		watch->must_quit = true;
		leave_terminal(watch);
	}
	if (watch->terminal)
		return NULL;
	write_top_text(view, stdout);
	return fflush(stdout) != 0 ? error_from_errno("cannot write to standard output") : NULL;
}

static struct error *await_event(struct watch *watch)
{
	struct pollfd watched[] = {
		{ watch->signal_fd, POLLIN, 0 },
		{ watch->terminal ? STDIN_FILENO : -1, POLLIN, 0 },
		{ analyst_fd(watch->analyst), POLLIN, 0 },
		{ feed_fd(watch->feed), POLLIN, 0 },
	};
	poll(watched, ARRAY_SIZE(watched), -1);
	struct signalfd_siginfo info;
	while (read(watch->signal_fd, &info, sizeof(info)) == sizeof(info))
		watch->must_quit |= info.ssi_signo != SIGWINCH;
	if (watched[1].revents)
		watch->must_quit |= watched[1].revents != POLLIN ||
				    !screen_take_keys(&watch->screen, watch->view);
	if (!watch->must_quit && watched[2].revents)
		TRY(on_view(watch));
	return !watch->must_quit && watched[3].revents ? on_windows(watch) : NULL;
}

struct error *watch_run(const struct watch_options *options,
			const struct analysis_options *analysis_options)
{
	SCOPED(watch_release)
	struct watch watch = { .options = options,
			       .signal_fd = -1,
			       .screen.order = options->order };
	TRY(feed_start(&options->feed, &watch.feed));
	TRY(capture_signals(&watch));
	TRY(analyst_new(analysis_options, &watch.analyst));
	watch.view = top_view_of_trouble("the first window is still being recorded");
	top_view_stamp(watch.view, 0);
	watch.terminal = terminal_open();
	while (!watch.must_quit) {
		if (watch.terminal)
			screen_draw(&watch.screen, watch.view);
		TRY(await_event(&watch));
	}
	return NULL;
}
