#include "recorder/probes.h"

#define BIRTHS "following new threads and processes"
#define INTERRUPTS "naming the interrupt that ends a wait"
#define TIMERS "telling sleeps from other waits"
#define DISKS "naming disk waits"
#define NETWORK "naming network waits"

/* sched_wakeup is left out: it is costly, and only sched_waking runs in the waker. */
const struct probe probes[] = {
	{ "sched", "sched_switch", NULL, NULL },
	{ "sched", "sched_waking", NULL, NULL },
	{ "task", "task_newtask", NULL, BIRTHS },
	{ "task", "task_rename", NULL, "following changes of name" },
	{ "sched", "sched_process_exec", NULL, BIRTHS },
	{ "sched", "sched_process_exit", NULL, BIRTHS },
	{ "signal", "signal_deliver", "sig == 9", "telling a kill from a wake-up" },
	{ "irq", "irq_handler_entry", NULL, INTERRUPTS },
	{ "irq", "irq_handler_exit", NULL, INTERRUPTS },
	{ "irq", "softirq_entry", NULL, INTERRUPTS },
	{ "irq", "softirq_exit", NULL, INTERRUPTS },
	{ "timer", "hrtimer_expire_entry", NULL, TIMERS },
	{ "timer", "hrtimer_expire_exit", NULL, TIMERS },
	{ "timer", "timer_expire_entry", NULL, TIMERS },
	{ "timer", "timer_expire_exit", NULL, TIMERS },
	{ "block", "block_getrq", NULL, DISKS },
	{ "block", "block_rq_issue", NULL, DISKS },
	{ "block", "block_rq_requeue", NULL, DISKS },
	{ "block", "block_rq_complete", NULL, DISKS },
	{ "net", "net_dev_queue", NULL, NETWORK },
	{ "net", "net_dev_xmit", NULL, NETWORK },
	{ "net", "netif_rx", NULL, NETWORK },
	{ "net", "netif_receive_skb", NULL, NETWORK },
	{ 0 },
};
