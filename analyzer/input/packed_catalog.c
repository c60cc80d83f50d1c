#include "analyzer/input/packed_catalog.h"

// clang-format off
#define NUMBER(field, to) FIELD_SPEC(field, to, DECIMAL)
#define HEX(field, to) FIELD_SPEC(field, to, HEX)
#define TEXT(field, to) FIELD_SPEC(field, to, TEXT)
#define PLAIN(event, event_type) { .name = (event), .type = (event_type) }
#define CALLBACK { TEXT("function", label) }
#define PAGES { NUMBER("pages", size) }
#define TRANSFER(length) { \
	NUMBER("socket", object), NUMBER(length, size), \
	NUMBER("sent_seq", number), NUMBER("received_seq", address) }

const struct packed_spec packed_catalog[PACKED_TYPE_END] = {
	[PACKED_SWITCH] = { "sched_switch", EVENT_SWITCH, {
		TEXT("call", label), HEX("futex", address), NUMBER("fd", descriptor),
		NUMBER("object", object), NUMBER("stack_key", size) } },
	[PACKED_WAKING] = PLAIN("sched_waking", EVENT_WAKING),
	[PACKED_NEW_TASK] = PLAIN("task_newtask", EVENT_BIRTH),
	[PACKED_RENAME] = PLAIN("task_rename", EVENT_RENAME),
	[PACKED_EXEC] = PLAIN("sched_process_exec", EVENT_EXEC),
	[PACKED_EXIT] = PLAIN("sched_process_exit", EVENT_EXIT),
	[PACKED_SIGNAL] = PLAIN("signal_deliver", EVENT_SIGNAL),
	[PACKED_IRQ_ENTRY] = PLAIN("irq_handler_entry", EVENT_IRQ_ENTRY),
	[PACKED_IRQ_EXIT] = PLAIN("irq_handler_exit", EVENT_IRQ_EXIT),
	[PACKED_SOFTIRQ_ENTRY] = PLAIN("softirq_entry", EVENT_SOFTIRQ_ENTRY),
	[PACKED_SOFTIRQ_EXIT] = PLAIN("softirq_exit", EVENT_SOFTIRQ_EXIT),
	[PACKED_HRTIMER_ENTRY] = { "hrtimer_expire_entry", EVENT_TIMER_ENTRY, CALLBACK },
	[PACKED_HRTIMER_EXIT] = PLAIN("hrtimer_expire_exit", EVENT_TIMER_EXIT),
	[PACKED_TIMER_ENTRY] = { "timer_expire_entry", EVENT_TIMER_ENTRY, CALLBACK },
	[PACKED_TIMER_EXIT] = PLAIN("timer_expire_exit", EVENT_TIMER_EXIT),
	[PACKED_DISK_SUBMIT] = PLAIN("block_getrq", EVENT_DISK_SUBMIT),
	[PACKED_DISK_ISSUE] = PLAIN("block_rq_issue", EVENT_DISK_ISSUE),
	[PACKED_DISK_REQUEUE] = PLAIN("block_rq_requeue", EVENT_DISK_REQUEUE),
	[PACKED_DISK_COMPLETE] = PLAIN("block_rq_complete", EVENT_DISK_COMPLETE),
	[PACKED_NET_QUEUE] = PLAIN("net_dev_queue", EVENT_NET_QUEUE),
	[PACKED_NET_ARRIVE] = PLAIN("netif_rx", EVENT_NET_ARRIVE),
	[PACKED_NET_TRANSMIT] = PLAIN("net_dev_xmit", EVENT_NET_TRANSMIT),
	[PACKED_NET_RECEIVE] = PLAIN("netif_receive_skb", EVENT_NET_RECEIVE),
	[PACKED_THREAD] = { "whywait_thread", EVENT_THREAD, {
		TEXT("comm", subject_name), NUMBER("pid", subject), NUMBER("tgid", other),
		NUMBER("cgroup", object) } },
	[PACKED_CGROUP] = { "whywait_cgroup", EVENT_CGROUP, {
		NUMBER("cgroup", object), NUMBER("parent", other), TEXT("name", label) } },
	[PACKED_FILE] = { "whywait_file", EVENT_FILE, { NUMBER("file", object), TEXT("path", label) } },
	[PACKED_SOCKET] = { "whywait_socket", EVENT_SOCKET, {
		NUMBER("socket", object), NUMBER("flags", state),
		TEXT("local", label), NUMBER("local_port", number),
		TEXT("remote", other_name), NUMBER("remote_port", address), NUMBER("peer", other) } },
	[PACKED_THROTTLE] = { "whywait_throttle", EVENT_THROTTLE, {
		NUMBER("cgroup", object), NUMBER("cpu", number),
		NUMBER("quota_us", size), NUMBER("period_us", address) } },
	[PACKED_CONTENTION_BEGIN] = { "contention_begin", EVENT_CONTENTION_BEGIN, {
		HEX("lock", object), HEX("flags", state) } },
	[PACKED_CONTENTION_END] = { "contention_end", EVENT_CONTENTION_END, { HEX("lock", object) } },
	[PACKED_SPINLOCK] = { "whywait_spinlock", EVENT_SPINLOCK, {
		HEX("lock", object), NUMBER("spun_ns", size) } },
	[PACKED_RECLAIM_BEGIN] = PLAIN("mm_vmscan_direct_reclaim_begin", EVENT_RECLAIM_BEGIN),
	[PACKED_RECLAIM_END] = { "mm_vmscan_direct_reclaim_end", EVENT_RECLAIM_END, PAGES },
	[PACKED_CGROUP_RECLAIM_BEGIN] = PLAIN("mm_vmscan_memcg_reclaim_begin", EVENT_RECLAIM_BEGIN),
	[PACKED_CGROUP_RECLAIM_END] = { "mm_vmscan_memcg_reclaim_end", EVENT_RECLAIM_END, PAGES },
	[PACKED_WRITEBACK_PAUSE] = { "balance_dirty_pages", EVENT_WRITEBACK_PAUSE, PAGES },
	[PACKED_SOCKET_SEND] = { "sock_send_length", EVENT_SOCKET_SEND, {
		NUMBER("socket", object), NUMBER("len", size), NUMBER("sent_seq", number),
		NUMBER("received_seq", address), NUMBER("unacked", other), NUMBER("unsent", state) } },
	[PACKED_SOCKET_READ] = { "sock_recv_length", EVENT_SOCKET_READ, TRANSFER("len") },
	[PACKED_SOCKET_ARRIVAL] = { "sk_data_ready", EVENT_SOCKET_ARRIVAL, TRANSFER("unread") },
	[PACKED_SOCKET_ESTABLISHED] = { "whywait_established", EVENT_SOCKET_ESTABLISHED,
		TRANSFER("len") },
	[PACKED_SOCKET_QUEUE] = { "whywait_accept_queue", EVENT_SOCKET_QUEUE, {
		NUMBER("socket", object), NUMBER("queued", size), NUMBER("limit", number),
		NUMBER("drops", address) } },
	[PACKED_SOCKET_ACCEPT] = { "whywait_accept", EVENT_SOCKET_ACCEPT, TRANSFER("len") },
	[PACKED_RETRANSMIT] = { "tcp_retransmit_skb", EVENT_RETRANSMIT, {
		NUMBER("socket", object), NUMBER("state", state), NUMBER("len", size),
		NUMBER("seq", number) } },
	[PACKED_RETRANSMIT_SYNACK] = { "tcp_retransmit_synack", EVENT_RETRANSMIT_SYNACK, {
		NUMBER("socket", object) } },
};
// clang-format on

const struct field_spec *packed_catalog_extras(const char *name)
{
	ARRAY_EACH(spec, packed_catalog)
		if (spec->name && strcmp(spec->name, name) == 0)
			return spec->extras;
	return packed_catalog[0].extras;
}
