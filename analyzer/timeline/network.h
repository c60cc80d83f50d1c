/* Follows packets, to learn who is behind a network wake-up and how busy each link is. */
#pragma once

#include "analyzer/timeline/builder.h"

struct network;

struct network *network_new(struct builder *builder);
void network_free(struct network *network);

/*
 * Takes any network event. sender is the actor behind it: the current thread in
 * task context, or whoever is behind the packet being handled, or NO_INDEX.
 * For a packet received, returns the actor behind it; otherwise NO_INDEX.
 */
uint32_t network_feed(struct network *network, const struct event *event, uint32_t sender);
/* The interface to credit when a network softirq wakes someone with no packet in hand. */
uint32_t network_likeliest_interface(struct network *network, bool sending);
/* Sight is lost: drops the packets under way. */
void network_forget(struct network *network);
/* Works out each link's busy time. */
void network_finish(struct network *network);
