/*
 * Finds the messages that were already there when a thread came for them, and that it could not
 * have gone on without. No wait shows those, but a faster thread would have had to wait. A thread
 * that serves whichever socket is ready needs none in particular. Sockets are numbered from 0.
 */
#pragma once

#include "analyzer/timeline/builder.h"

struct pickups *pickups_new(struct builder *builder);
void pickups_free(struct pickups *pickups);

void pickups_note_arrival(struct pickups *pickups, uint32_t socket, const struct event *event);
/* The latest arrival woke a thread, so a wait shows it. */
void pickups_note_waking(struct pickups *pickups, uint32_t socket);
/* Returns whether it is the first send since a read, and the two sides are not taking turns. */
bool pickups_note_send(struct pickups *pickups, uint32_t socket, const struct event *event);
/* The thread has begun a call on the socket. */
void pickups_note_call(struct pickups *pickups, uint32_t socket, uint32_t thread);
/* The thread has taken a request before it answered the one before. */
void pickups_note_interleaving(struct pickups *pickups, uint32_t thread);
/* The pickup lacks only its times. */
void pickups_note_read(struct pickups *pickups, uint32_t socket, const struct event *event,
		       struct pickup pickup);
/* At a gap. */
void pickups_forget(struct pickups *pickups);
