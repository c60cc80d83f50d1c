/* Interrupts, softirqs and timers. */
#pragma once

#include "recorder/bpf/programs/ring.h"

SEC("tp_btf/irq_handler_entry")
int on_irq_entry(uint64_t *arguments)
{
	struct packed_event event = { PACKED_IRQ_ENTRY, .first = ARGUMENT(int, 0) };
	struct scene scene;
	if (scene_open(&scene))
		emit_with_string(&scene, &event, ARGUMENT(struct irqaction *, 1)->name);
	return 0;
}

SEC("tp_btf/irq_handler_exit")
int on_irq_exit(uint64_t *arguments)
{
	struct scene scene;
	if (scene_open(&scene))
		emit(&scene, (struct packed_event){ PACKED_IRQ_EXIT, .first = ARGUMENT(int, 0) });
	return 0;
}

SEC("tp_btf/softirq_entry")
int on_softirq_entry(uint64_t *arguments)
{
	struct scene scene;
	if (!scene_open_in(&scene, PACKED_IN_SOFTIRQ))
		return 0;
	scene.cpu->softirq = ARGUMENT(uint32_t, 0);
	emit(&scene, (struct packed_event){ PACKED_SOFTIRQ_ENTRY, .first = ARGUMENT(uint32_t, 0) });
	return 0;
}

SEC("tp_btf/softirq_exit")
int on_softirq_exit(uint64_t *arguments)
{
	struct scene scene;
	if (scene_open_in(&scene, PACKED_IN_SOFTIRQ))
		emit(&scene,
		     (struct packed_event){ PACKED_SOFTIRQ_EXIT, .first = ARGUMENT(uint32_t, 0) });
	return 0;
}

/* The recorder puts the callback's name in place of its address. */
static __noinline int emit_timer(enum packed_type type, uint64_t callback)
{
	struct scene scene;
	if (scene_open(&scene))
		emit(&scene, (struct packed_event){ type, .wide = callback });
	return 0;
}

SEC("tp_btf/hrtimer_expire_entry")
int on_hrtimer_entry(uint64_t *arguments)
{
	return emit_timer(PACKED_HRTIMER_ENTRY, (uint64_t)ARGUMENT(struct hrtimer *, 0)->function);
}

SEC("tp_btf/hrtimer_expire_exit")
int on_hrtimer_exit(void)
{
	return emit_timer(PACKED_HRTIMER_EXIT, 0);
}

SEC("tp_btf/timer_expire_entry")
int on_timer_entry(uint64_t *arguments)
{
	return emit_timer(PACKED_TIMER_ENTRY, (uint64_t)ARGUMENT(struct timer_list *, 0)->function);
}

SEC("tp_btf/timer_expire_exit")
int on_timer_exit(void)
{
	return emit_timer(PACKED_TIMER_EXIT, 0);
}
