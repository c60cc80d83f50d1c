/*
 * Who is behind a wake-up. It is the current thread only in task context: an
 * interrupt merely lands on a thread, and acts for a timer or a device.
 */
#pragma once

#include "analyzer/timeline/builder.h"

struct wakers;

struct wakers *wakers_new(struct builder *builder);
void wakers_free(struct wakers *wakers);
DEFINE_AUTO(struct wakers, wakers_free)

/* Takes switches and interrupt, timer, disk and network events. */
void wakers_feed(struct wakers *wakers, const struct event *event, uint32_t current);
/* The actor behind a waking of thread. */
uint32_t wakers_identify(struct wakers *wakers, const struct event *event, uint32_t current,
			 uint32_t thread);
/* Whether that waking came of a packet. */
bool wakers_is_by_packet(struct wakers *wakers, const struct event *event);
/* Sight is lost, or the recording ends. */
void wakers_forget(struct wakers *wakers);
void wakers_finish(struct wakers *wakers);
