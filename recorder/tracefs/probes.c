#include "recorder/tracefs/probes.h"

#include "recorder/source.h"

/* sched_wakeup is left out: it is costly, and only sched_waking runs in the waker. */
const struct probe probes[] = {
	{ "sched", "sched_switch", NULL, NULL },
	{ "sched", "sched_waking", NULL, NULL },
	{ "task", "task_newtask", NULL, FOR_BIRTHS },
	{ "task", "task_rename", NULL, FOR_NAMES },
	{ "sched", "sched_process_exec", NULL, FOR_BIRTHS },
	{ "sched", "sched_process_exit", NULL, FOR_BIRTHS },
	{ "signal", "signal_deliver", "sig == 9", FOR_KILLS },
	{ "irq", "irq_handler_entry", NULL, FOR_INTERRUPTS },
	{ "irq", "irq_handler_exit", NULL, FOR_INTERRUPTS },
	{ "irq", "softirq_entry", NULL, FOR_INTERRUPTS },
	{ "irq", "softirq_exit", NULL, FOR_INTERRUPTS },
	{ "timer", "hrtimer_expire_entry", NULL, FOR_TIMERS },
	{ "timer", "hrtimer_expire_exit", NULL, FOR_TIMERS },
	{ "timer", "timer_expire_entry", NULL, FOR_TIMERS },
	{ "timer", "timer_expire_exit", NULL, FOR_TIMERS },
	{ "block", "block_getrq", NULL, FOR_DISKS },
	{ "block", "block_rq_issue", NULL, FOR_DISKS },
	{ "block", "block_rq_requeue", NULL, FOR_DISKS },
	{ "block", "block_rq_complete", NULL, FOR_DISKS },
	{ "net", "net_dev_queue", NULL, FOR_NETWORK },
	{ "net", "net_dev_xmit", NULL, FOR_NETWORK },
	{ "net", "netif_rx", NULL, FOR_NETWORK },
	{ "net", "netif_receive_skb", NULL, FOR_NETWORK },
	{ 0 },
};
