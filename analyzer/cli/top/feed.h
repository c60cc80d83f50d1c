/* The recorder as a child that delivers one recording after another. It dies with us. */
#pragma once

#include "common/facts.h"

struct feed_options {
	int64_t interval_ns;
	bool no_stacks;
	enum backend backend;
};

struct feed;

/* Returns once tracing is on, or with the recorder's own reason why not. */
struct error *feed_start(const struct feed_options *options, struct feed **feed_out) MUST_CHECK;
/* Returns once the recorder has removed its tracing instance. */
void feed_stop(struct feed *feed);
DEFINE_AUTO(struct feed, feed_stop)

/* Readable when feed_read has news. */
int feed_fd(const struct feed *feed);
/* Counts the windows finished since the last call. Fails if the recorder has ended. */
struct error *feed_read(struct feed *feed, uint64_t *windows_out) MUST_CHECK;
/* Keeps the latest window from being rotated away, until the next call. The path is borrowed. */
struct error *feed_keep_window(struct feed *feed, const char **path_out) MUST_CHECK;
