#include "analyzer/timeline/network.h"

#include "common/units.h"

enum {
	PACKET_SLOTS = 1 << 12
};
/* Unless it is queued, a packet goes from net_dev_queue to net_dev_xmit well within this. */
#define STRAIGHT_THROUGH_NS (10 * MILLISECOND)

struct interface {
	uint32_t source;
	int64_t queued_bytes;
	int64_t backlog_since_ns; /* Counted up to here; meaningful while bytes are queued. */
};

/* A packet on its way between local interfaces. Dropped ones are pushed out by new ones. */
struct packet {
	int64_t address;
	uint32_t interface; /* Where it is to arrive. */
	uint32_t cause;     /* An actor, or NO_INDEX. */
};

/* The latest packet that a CPU queued, or received. */
struct handling {
	int64_t queued_address, queued_ns;
	int64_t received_address;
};

struct network {
	struct builder *builder;
	struct names names; /* Numbered like the interfaces. */
	VECTOR(struct interface) interfaces;
	VECTOR(struct handling) cpus;
	uint32_t latest_remote, latest_backlogged; /* Actors, or NO_INDEX. */
	struct packet packets[PACKET_SLOTS];
};

struct network *network_new(struct builder *builder)
{
	struct network *network = NEW(struct network);
	network->builder = builder;
	network->latest_remote = network->latest_backlogged = NO_INDEX;
	return network;
}

void network_free(struct network *network)
{
	names_release(&network->names);
	free(network->interfaces.items);
	free(network->cpus.items);
	free(network);
}

static uint32_t find_interface(struct network *network, struct span name)
{
	uint32_t index = names_number(&network->names, name);
	if (index == network->interfaces.count)
		VECTOR_PUSH(&network->interfaces,
			    (struct interface){ .source = builder_add_source(network->builder,
									     KIND_NETWORK, name) });
	return index;
}

static struct packet *slot_of(struct network *network, int64_t address)
{
	return &network->packets[hash_mix(1, address) % PACKET_SLOTS];
}

static void queue(struct network *network, struct interface *interface, const struct event *event,
		  uint32_t sender)
{
	struct handling *cpu = &network->cpus.items[event->cpu];
	cpu->queued_address = event->address;
	cpu->queued_ns = event->time_ns;
	if (interface->queued_bytes <= 0)
		interface->backlog_since_ns = event->time_ns;
	interface->queued_bytes += (uint32_t)event->size;
	if (sender != NO_INDEX && actor_is_thread(sender) && event->context != CONTEXT_SOFTIRQ)
		builder_add_work(network->builder, interface->source, actor_index(sender),
				 (uint32_t)event->size);
}

/* A packet that had to wait for its link is late because of the link, whoever pushes it out. */
static void transmit_late(struct network *network, struct interface *interface,
			  const struct event *event)
{
	uint32_t link = actor_of_source(interface->source);
	struct packet *packet = slot_of(network, event->address);
	if (packet->address == event->address)
		packet->cause = link;
	network->latest_backlogged = link;
	if (interface->queued_bytes > 0)
		builder_source(network->builder, interface->source)->backlog_ns +=
			builder_clip(network->builder, interface->backlog_since_ns, event->time_ns);
	interface->backlog_since_ns = event->time_ns;
	/*
	 * Cutting a large packet into segments adds headers, so the count runs low.
	 * It may reach zero only on a packet that is the exact remainder.
	 */
	int64_t left = interface->queued_bytes - (uint32_t)event->size;
	interface->queued_bytes = left < 0 ? 1 : left;
}

static void transmit(struct network *network, struct interface *interface,
		     const struct event *event)
{
	struct handling *cpu = &network->cpus.items[event->cpu];
	struct source *source = builder_source(network->builder, interface->source);
	if (builder_in_window(network->builder)) {
		source->operations++;
		source->bytes += (uint32_t)event->size;
	}
	if (cpu->queued_address == event->address &&
	    event->time_ns - cpu->queued_ns < STRAIGHT_THROUGH_NS)
		interface->queued_bytes = 0;
	else
		transmit_late(network, interface, event);
}

static uint32_t receive(struct network *network, uint32_t interface, const struct event *event,
			uint32_t sender)
{
	struct handling *cpu = &network->cpus.items[event->cpu];
	struct packet *packet = slot_of(network, event->address);
	bool is_local = event->address && packet->address == event->address &&
			packet->interface == interface;
	/* A bridge or a VLAN receives the same packet a second time. */
	bool is_again = !is_local && cpu->received_address == event->address && sender != NO_INDEX;
	cpu->received_address = event->address;
	if (is_local)
		packet->address = 0;
	if (is_local && packet->cause != NO_INDEX)
		return packet->cause;
	uint32_t link = actor_of_source(network->interfaces.items[interface].source);
	if (!is_local && !is_again)
		network->latest_remote = link;
	return is_again ? sender : link;
}

uint32_t network_feed(struct network *network, const struct event *event, uint32_t sender)
{
	while (network->cpus.count <= event->cpu)
		VECTOR_PUSH(&network->cpus, (struct handling){ 0 });
	uint32_t interface = find_interface(network, event->label);
	if (event->type == EVENT_NET_RECEIVE)
		return receive(network, interface, event, sender);
	if (event->type == EVENT_NET_QUEUE)
		queue(network, &network->interfaces.items[interface], event, sender);
	else if (event->type == EVENT_NET_TRANSMIT)
		transmit(network, &network->interfaces.items[interface], event);
	else
		*slot_of(network, event->address) =
			(struct packet){ event->address, interface, sender };
	return NO_INDEX;
}

uint32_t network_likeliest_interface(struct network *network, bool sending)
{
	uint32_t first = sending ? network->latest_backlogged : network->latest_remote;
	uint32_t second = sending ? network->latest_remote : network->latest_backlogged;
	if (first != NO_INDEX || second != NO_INDEX)
		return first != NO_INDEX ? first : second;
	uint32_t unnamed = find_interface(network, span_of("network"));
	return actor_of_source(network->interfaces.items[unnamed].source);
}

void network_forget(struct network *network)
{
	VECTOR_EACH(interface, &network->interfaces)
		interface->queued_bytes = 0;
	memset(network->packets, 0, sizeof(network->packets));
}

static double capacity_of(const struct builder *builder, const char *name)
{
	double bits_per_second = 0;
	if (builder->recording)
		VECTOR_EACH(known, &builder->recording->interfaces)
			if (strcmp(known->name, name) == 0)
				bits_per_second = 1e6 * (double)known->megabits;
	VECTOR_EACH(given, &builder->options->link_speeds)
		if (strcmp(given->interface, name) == 0)
			bits_per_second = given->bits_per_second;
	return bits_per_second;
}

void network_finish(struct network *network)
{
	double observed_ns = (double)network->builder->timeline->observed_ns;
	VECTOR_EACH(interface, &network->interfaces) {
		struct source *link = builder_source(network->builder, interface->source);
		link->bits_per_second = capacity_of(network->builder, link->name);
		double sending_ns = 8e9 * RATIO(link->bytes, link->bits_per_second);
		link->busy_ns =
			(int64_t)LESSER(GREATER(sending_ns, (double)link->backlog_ns), observed_ns);
	}
}
