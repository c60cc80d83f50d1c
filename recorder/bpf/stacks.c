#include "recorder/bpf/stacks.h"

/* The innermost frames are our own program, whose address has no name, and what runs it. */
static bool is_ours(const char *function)
{
	return !function || text_starts_with(function, "bpf_") ||
	       text_starts_with(function, "__bpf_");
}

static int take(void *context, void *data, size_t size)
{
	const struct copied_stacks *stacks = context;
	const struct copied_stack *copy = data;
	struct sample sample = { .time_ns = (int64_t)copy->time_ns,
				 .kind = copy->wakee ? SAMPLE_WAKER : SAMPLE_SWITCH,
				 .pid = (int32_t)copy->pid,
				 .tid = (int32_t)copy->tid,
				 .wakee = (int32_t)copy->wakee,
				 .key = copy->key };
	for (uint32_t i = 0; i < LESSER(copy->kernel_depth, STACK_KERNEL_DEPTH); i++)
		if (sample.kernel_depth ||
		    !is_ours(kernel_names_find(stacks->names, copy->kernel[i])))
			sample_add_kernel_frame(&sample, stacks->names, copy->kernel[i]);
	if (copy->has_registers) {
		memcpy(sample.registers, copy->registers, sizeof(sample.registers));
		sample.known_registers = REGISTER_BIT(SAMPLE_REGISTERS) - 1;
		sample.first_argument = copy->first_argument;
		sample.stack = (struct span){ (const char *)copy->user,
					      size - offsetof(struct copied_stack, user) };
	}
	stacks->deliver(stacks->receiver, &sample);
	return 0;
}

/* Keys from before may have had their stacks in another file, or none. */
static void set_on(struct stack_feed *feed, bool on)
{
	struct control *control = ((struct copied_stacks *)feed)->control;
	__atomic_fetch_add(&control->epoch, on, __ATOMIC_SEQ_CST);
	__atomic_store_n(&control->takes_stacks, on, __ATOMIC_SEQ_CST);
}

static void drain(struct stack_feed *feed, sample_receiver *deliver, void *receiver)
{
	struct copied_stacks *stacks = (struct copied_stacks *)feed;
	stacks->deliver = deliver;
	stacks->receiver = receiver;
	ring_buffer__consume(stacks->ring);
}

struct error *copied_stacks_open(struct copied_stacks *stacks, int map_fd)
{
	stacks->feed = (struct stack_feed){ set_on, drain };
	stacks->ring = ring_buffer__new(map_fd, take, stacks, NULL);
	return stacks->ring ? NULL : error_from_errno("cannot map the buffer for stacks");
}

void copied_stacks_release(struct copied_stacks *stacks)
{
	ring_buffer__free(stacks->ring);
}
