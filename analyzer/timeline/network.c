#include "analyzer/timeline/network.h"

#include <fnmatch.h>

#include "common/units.h"

enum {
	PACKET_SLOTS = 1 << 12,
	/* The headers that each segment of a large packet repeats: from bare UDP to a tunnel. */
	FEWEST_HEADER_BYTES = 28,
	MOST_HEADER_BYTES = 256,
};
/* Unless it is queued, a packet goes from net_dev_queue to net_dev_xmit well within this. */
#define STRAIGHT_THROUGH_NS (10 * MILLISECOND)
/* And each of its segments follows the one before within this. */
#define NEXT_SEGMENT_NS (MILLISECOND / 2)
/* A card's own queue lets a short recording show a little more than the card can send. */
#define BEYOND_ITS_SPEED 1.2

/* What has happened at an interface since its queue was last known to be empty. */
struct backlog {
	int64_t bytes;    /* Queued less sent. Segments add headers, so it runs low. */
	int64_t segments; /* Packets sent less packets queued. */
	int64_t since_ns; /* Counted up to here. */
	bool has_late;    /* A packet had to wait. */
	bool has_unseen;  /* More was sent than we saw queued, so the counts tell nothing. */
};

struct interface {
	uint32_t source;
	bool has_queued; /* Since we gained sight. */
	struct backlog backlog;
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
	uint32_t queued_source, queued_bytes;
	enum context queued_context;
	int64_t unsent_bytes,
		segment_ns; /* If it is cut up: at most what is left, and since when. */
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
	*cpu = (struct handling){ .queued_address = event->address,
				  .queued_ns = event->time_ns,
				  .queued_source = interface->source,
				  .queued_bytes = event->size,
				  .queued_context = event->context,
				  .unsent_bytes = (uint32_t)event->size,
				  .segment_ns = event->time_ns,
				  .received_address = cpu->received_address };
	struct backlog *backlog = &interface->backlog;
	/* Where the count has run out, only a link that goes on sending still has a backlog. */
	if (backlog->bytes <= 0 &&
	    (!backlog->has_late || event->time_ns - backlog->since_ns > STRAIGHT_THROUGH_NS))
		*backlog = (struct backlog){ .since_ns = event->time_ns };
	backlog->bytes += (uint32_t)event->size;
	backlog->segments--;
	interface->has_queued = true;
	if (sender != NO_INDEX && actor_is_thread(sender) && event->context != CONTEXT_SOFTIRQ)
		builder_add_work(network->builder, interface->source, actor_index(sender),
				 (uint32_t)event->size);
}

/*
 * Without segmentation offload the kernel cuts a large packet up as it sends it, and the segments
 * have addresses of their own. They have not waited if the CPU that queued it goes on to send them.
 */
static bool take_prompt_segment(struct handling *cpu, const struct interface *interface,
				const struct event *event)
{
	int64_t size = (uint32_t)event->size;
	/* A queue that holds packets back is run from a softirq. */
	int64_t most_ns = event->context == CONTEXT_TASK ? STRAIGHT_THROUGH_NS : NEXT_SEGMENT_NS;
	if (interface->backlog.has_late || cpu->queued_source != interface->source ||
	    cpu->queued_context != event->context || cpu->unsent_bytes <= 0 ||
	    size >= cpu->queued_bytes || event->time_ns - cpu->segment_ns > most_ns)
		return false;
	cpu->unsent_bytes -= GREATER(size - MOST_HEADER_BYTES, 1);
	cpu->segment_ns = event->time_ns;
	return true;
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
	struct backlog *backlog = &interface->backlog;
	if (interface->has_queued)
		builder_source(network->builder, interface->source)->backlog_ns +=
			builder_clip(network->builder, backlog->since_ns, event->time_ns);
	backlog->has_late = true;
	backlog->has_unseen |= -backlog->bytes > GREATER(backlog->segments, 0) * MOST_HEADER_BYTES;
}

/* Once all is sent, the bytes in excess are one set of headers for each packet in excess. */
static bool is_drained(const struct backlog *backlog)
{
	if (backlog->has_unseen || backlog->segments < 0)
		return false;
	if (!backlog->segments)
		return !backlog->bytes;
	return -backlog->bytes >= backlog->segments * FEWEST_HEADER_BYTES &&
	       backlog->bytes % backlog->segments == 0;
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
	struct backlog *backlog = &interface->backlog;
	backlog->bytes -= (uint32_t)event->size;
	backlog->segments++;
	/* A segment can get the address of a packet that has just been freed. */
	bool went_straight =
		cpu->queued_address == event->address &&
		llabs((int64_t)cpu->queued_bytes - (uint32_t)event->size) <= MOST_HEADER_BYTES &&
		event->time_ns - cpu->queued_ns < STRAIGHT_THROUGH_NS;
	if (!went_straight && !take_prompt_segment(cpu, interface, event))
		transmit_late(network, interface, event);
	if (went_straight || is_drained(backlog))
		*backlog = (struct backlog){ 0 };
	backlog->since_ns = event->time_ns;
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
		*interface = (struct interface){ .source = interface->source };
	memset(network->packets, 0, sizeof(network->packets));
}

static bool names_link_of(const char *word, const char *host, const char *link)
{
	AUTO(free) char *label = host ? text_format("%s:%s", host, link) : NULL;
	return label && fnmatch(word, label, 0) == 0;
}

static double capacity_of(const struct builder *builder, const struct source *link)
{
	const char *name = link->name;
	double bits_per_second = 0;
	VECTOR_EACH(known, &builder->metadata->interfaces)
		if (strcmp(known->name, name) == 0)
			bits_per_second = 1e6 * (double)known->megabits;
	/* An emulated card states a speed that nothing holds it to. */
	if (8e9 * RATIO(link->bytes, builder->timeline->observed_ns) >
	    BEYOND_ITS_SPEED * bits_per_second)
		bits_per_second = 0;
	VECTOR_EACH(given, &builder->options->link_speeds)
		if (strcmp(given->interface, name) == 0 ||
		    names_link_of(given->interface, builder->options->host, name))
			bits_per_second = given->bits_per_second;
	return bits_per_second;
}

void network_finish(struct network *network)
{
	double observed_ns = (double)network->builder->timeline->observed_ns;
	VECTOR_EACH(interface, &network->interfaces) {
		struct source *link = builder_source(network->builder, interface->source);
		link->bits_per_second = capacity_of(network->builder, link);
		double sending_ns = 8e9 * RATIO(link->bytes, link->bits_per_second);
		link->busy_ns =
			(int64_t)LESSER(GREATER(sending_ns, (double)link->backlog_ns), observed_ns);
	}
}
