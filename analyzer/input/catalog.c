#include "analyzer/input/catalog.h"

// clang-format off
#define FIELD FIELD_SPEC
#define THREAD_FIELDS { FIELD("comm", subject_name, TEXT), FIELD("pid", subject, DECIMAL) }
#define DISK_FIELDS { \
	FIELD("dev", number, DECIMAL), FIELD("rwbs", label, TEXT), \
	FIELD("sector", address, DECIMAL), FIELD("nr_sector", size, DECIMAL) }
#define PACKET_FIELDS { \
	FIELD("name", label, TEXT, .text_key = "dev"), FIELD("skbaddr", address, HEX), \
	FIELD("len", size, DECIMAL) }

/* Fields stand in the order in which the trace text prints them. */
static const struct event_spec catalog[] = {
	{ "sched_switch", EVENT_SWITCH, {
		FIELD("prev_comm", subject_name, TEXT), FIELD("prev_pid", subject, DECIMAL),
		FIELD("prev_state", state, STATE),
		FIELD("next_comm", other_name, TEXT), FIELD("next_pid", other, DECIMAL) } },
	{ "sched_waking", EVENT_WAKING, THREAD_FIELDS },
	{ "sched_wakeup", EVENT_WAKEUP, THREAD_FIELDS },
	{ "sched_wakeup_new", EVENT_BIRTH, THREAD_FIELDS },
	{ "task_newtask", EVENT_BIRTH, {
		FIELD("pid", subject, DECIMAL), FIELD("comm", subject_name, TEXT),
		FIELD("clone_flags", number, HEX) } },
	{ "sched_process_fork", EVENT_BIRTH, {
		FIELD("child_comm", subject_name, TEXT), FIELD("child_pid", subject, DECIMAL) } },
	{ "task_rename", EVENT_RENAME, {
		FIELD("pid", subject, DECIMAL, .optional = true),
		FIELD("newcomm", subject_name, TEXT) } },
	{ "sched_process_exec", EVENT_EXEC, {
		FIELD("filename", label, TEXT), FIELD("pid", subject, DECIMAL),
		FIELD("old_pid", other, DECIMAL) } },
	{ "sched_process_exit", EVENT_EXIT, THREAD_FIELDS },
	{ "signal_deliver", EVENT_SIGNAL, { FIELD("sig", number, DECIMAL) } },
	{ "irq_handler_entry", EVENT_IRQ_ENTRY, {
		FIELD("irq", number, DECIMAL), FIELD("name", label, TEXT) } },
	{ "irq_handler_exit", EVENT_IRQ_EXIT, { FIELD("irq", number, DECIMAL) } },
	{ "softirq_entry", EVENT_SOFTIRQ_ENTRY, { FIELD("vec", number, DECIMAL) } },
	{ "softirq_exit", EVENT_SOFTIRQ_EXIT, { FIELD("vec", number, DECIMAL) } },
	{ .name = "hrtimer_expire_entry", .type = EVENT_TIMER_ENTRY },
	{ .name = "hrtimer_expire_exit", .type = EVENT_TIMER_EXIT },
	{ .name = "timer_expire_entry", .type = EVENT_TIMER_ENTRY },
	{ .name = "timer_expire_exit", .type = EVENT_TIMER_EXIT },
	{ "block_bio_queue", EVENT_DISK_SUBMIT, DISK_FIELDS },
	{ "block_getrq", EVENT_DISK_SUBMIT, DISK_FIELDS },
	{ "block_io_start", EVENT_DISK_SUBMIT, DISK_FIELDS },
	{ "block_rq_insert", EVENT_DISK_INSERT, DISK_FIELDS },
	{ "block_rq_issue", EVENT_DISK_ISSUE, DISK_FIELDS },
	{ "block_rq_requeue", EVENT_DISK_REQUEUE, DISK_FIELDS },
	{ "block_rq_complete", EVENT_DISK_COMPLETE, DISK_FIELDS },
	{ "net_dev_queue", EVENT_NET_QUEUE, PACKET_FIELDS },
	{ "net_dev_xmit", EVENT_NET_TRANSMIT, PACKET_FIELDS },
	{ "netif_rx", EVENT_NET_ARRIVE, PACKET_FIELDS },
	{ "netif_receive_skb", EVENT_NET_RECEIVE, PACKET_FIELDS },
	{ "whywait_spin_begin", EVENT_SPIN_BEGIN, { FIELD("lock", address, HEX) } },
	{ "whywait_spin_end", EVENT_SPIN_END, { FIELD("lock", address, HEX) } },
	{ "whywait_spin_release", EVENT_SPIN_RELEASE, { FIELD("lock", address, HEX) } },
	{ .name = "whywait_false_wakeup", .type = EVENT_FALSE_WAKEUP },
	{ "whywait_progress", EVENT_PROGRESS, { FIELD("name", label, TEXT) } },
	{ "whywait_scope_begin", EVENT_SCOPE_BEGIN, { FIELD("name", label, TEXT) } },
	{ .name = "whywait_scope_end", .type = EVENT_SCOPE_END },
	{ "whywait_request_begin", EVENT_REQUEST_BEGIN, { FIELD("id", address, HEX) } },
	{ "whywait_request_end", EVENT_REQUEST_END, { FIELD("id", address, HEX) } },
	{ "whywait_marks_lost", EVENT_MARKS_LOST, { FIELD("count", size, DECIMAL) } },
};
// clang-format on

const struct event_spec *catalog_find(struct span name)
{
	ARRAY_EACH(spec, catalog)
		if (span_equals(name, spec->name))
			return spec;
	return NULL;
}

const struct event_spec *catalog_find_type(enum event_type type)
{
	ARRAY_EACH(spec, catalog)
		if (spec->type == type)
			return spec;
	return NULL;
}

bool event_name_is_clock(const char *name)
{
	return strstr(name, "cycles") ? !strstr(name, "stalled")
				      : text_starts_with(name, "cpu-clock") ||
						text_starts_with(name, "task-clock");
}

bool event_sample_kind(const struct event *event, enum sample_kind *kind_out)
{
	*kind_out = event->type == EVENT_SWITCH   ? SAMPLE_SWITCH
		    : event->type == EVENT_WAKING ? SAMPLE_WAKER
						  : SAMPLE_CPU;
	return *kind_out != SAMPLE_CPU ||
	       (event->type == EVENT_OTHER && event_name_is_clock(event->name));
}

bool is_kernel_name(const char *name)
{
	static const char *const prefixes[] = {
		"kworker/", "ksoftirqd/", "migration/", "irq/",       "jbd2/",    "rcu_",
		"rcuc/",    "rcuo",       "kswapd",     "kcompactd",  "kthreadd", "xfsaild/",
		"ktimers/", "napi/",      "cpuhp/",     "khugepaged", "btrfs-",   "dmcrypt_",
	};
	ARRAY_EACH(prefix, prefixes)
		if (text_starts_with(name, *prefix))
			return true;
	return false;
}
