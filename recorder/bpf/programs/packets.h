/* Packets, as far as they show who is behind a wake-up and how busy a link is. */
#pragma once

#include "recorder/bpf/programs/ring.h"

static __always_inline bool is_loopback(const struct net_device *device)
{
	return device->name[0] == 'l' && device->name[1] == 'o' && !device->name[2];
}

/* With no queue before it, a packet is queued, sent and handed back in one go. */
static __always_inline bool is_plain_loopback(const struct net_device *device)
{
	return is_loopback(device) && !device->qdisc->enqueue;
}

static __noinline int emit_packet(enum packed_type type, const struct sk_buff *packet,
				  uint32_t size, const struct net_device *device)
{
	struct packed_event event = { type, .first = name_pointer(packet), .second = size };
	char name[sizeof(event)] = { 0 };
	struct scene scene;
	if (scene_open(&scene) && bpf_probe_read_kernel_str(name, 16, device->name) > 0)
		emit_with_text(&scene, &event, name, sizeof(name));
	return 0;
}

SEC("tp_btf/net_dev_queue")
int on_packet_queue(uint64_t *arguments)
{
	const struct sk_buff *packet = ARGUMENT(struct sk_buff *, 0);
	return is_plain_loopback(packet->dev)
		       ? 0
		       : emit_packet(PACKED_NET_QUEUE, packet, packet->len, packet->dev);
}

SEC("tp_btf/net_dev_xmit")
int on_packet_transmit(uint64_t *arguments)
{
	const struct net_device *device = ARGUMENT(struct net_device *, 2);
	return is_plain_loopback(device)
		       ? 0
		       : emit_packet(PACKED_NET_TRANSMIT, ARGUMENT(struct sk_buff *, 0),
				     ARGUMENT(uint32_t, 3), device);
}

SEC("tp_btf/netif_rx")
int on_packet_arrival(uint64_t *arguments)
{
	const struct sk_buff *packet = ARGUMENT(struct sk_buff *, 0);
	if (!is_plain_loopback(packet->dev))
		return emit_packet(PACKED_NET_ARRIVE, packet, packet->len, packet->dev);
	struct scene scene;
	if (scene_open_at_once(&scene))
		emit(&scene,
		     (struct packed_event){ PACKED_NET_LOOP, .first = name_pointer(packet),
					    .second = packet->len + ETHERNET_HEADER_BYTES });
	return 0;
}

SEC("tp_btf/netif_receive_skb")
int on_packet_receive(uint64_t *arguments)
{
	const struct sk_buff *packet = ARGUMENT(struct sk_buff *, 0);
	if (!is_loopback(packet->dev))
		return emit_packet(PACKED_NET_RECEIVE, packet, packet->len, packet->dev);
	struct scene scene;
	if (!scene_open_at_once(&scene))
		return 0;
	emit(&scene, (struct packed_event){ PACKED_NET_RECEIVE, .first = name_pointer(packet),
					    .second = packet->len });
	return 0;
}
