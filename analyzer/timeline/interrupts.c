#include "analyzer/timeline/interrupts.h"

void interrupts_feed(struct builder *builder, const struct event *event, uint32_t current)
{
	if (event->type > EVENT_TIMER_EXIT)
		return;
	struct cpu_progress *cpu = &builder->cpus.items[event->cpu];
	bool enters = event->type == EVENT_IRQ_ENTRY || event->type == EVENT_SOFTIRQ_ENTRY ||
		      event->type == EVENT_TIMER_ENTRY;
	if (enters) {
		if (!cpu->interrupt_depth++)
			cpu->interrupted_ns = event->time_ns;
		return;
	}
	if (!cpu->interrupt_depth || --cpu->interrupt_depth || !is_real_thread(current))
		return;
	/* For ksoftirqd and its like, interrupts are the job. */
	struct thread *thread = builder_thread(builder, current);
	if (!thread->in_kernel)
		thread->interrupt_ns += builder_clip(builder, cpu->interrupted_ns, event->time_ns);
}
