/* What sockets show: which requests and calls each thread has, and which packets were held back. */
#pragma once

#include "analyzer/timeline/builder.h"

struct sockets *sockets_new(struct builder *builder);
void sockets_free(struct sockets *sockets);
/* Takes the events of sockets, and of timers. current is the thread on the CPU, if there is one. */
void sockets_feed(struct sockets *sockets, const struct event *event, uint32_t current);
/* What is behind this waking of a blocked thread. by_packet: a packet is being delivered. */
enum trigger sockets_trigger(struct sockets *sockets, const struct event *event, uint32_t thread,
			     uint32_t waker, bool by_packet);
/* After a gap, what was under way is not known. */
void sockets_forget(struct sockets *sockets);
/* Sets the most calls that each process had open, and settles which requests are unmatched. */
void sockets_finish(struct sockets *sockets);
