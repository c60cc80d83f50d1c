#include "recorder/sampler/snapshot.h"

#include <sys/uio.h>

#include "common/files.h"
#include "common/units.h"

#if defined(__x86_64__) || defined(__aarch64__)
#define HAS_USER_STACKS true
#else
#define HAS_USER_STACKS false
#endif

/* In a system call: its number, six arguments, sp and pc. Otherwise: -1, sp and pc. */
enum {
	WORDS_IN_CALL = 9,
	WORDS_OUTSIDE_CALL = 3,
};

static bool read_registers(struct sample *sample)
{
	AUTO(free) char *text = file_text("/proc/%d/task/%d/syscall", sample->pid, sample->tid);
	uint64_t words[WORDS_IN_CALL];
	size_t count = 0;
	for (char *at = text, *end = NULL; at && count < WORDS_IN_CALL; at = end, count++) {
		words[count] = strtoull(at, &end, 0);
		if (end == at)
			break;
	}
	if (count != WORDS_IN_CALL && count != WORDS_OUTSIDE_CALL)
		return false;
	sample->call = (long)words[0];
	if (count == WORDS_IN_CALL) {
		sample->first_argument = words[1];
		sample->second_argument = words[2];
		sample->third_argument = words[3];
	}
	sample->registers[REGISTER_STACK] = words[count - 2];
	sample->registers[REGISTER_PC] = words[count - 1];
	if (HAS_USER_STACKS && words[count - 1])
		sample->known_registers = REGISTER_BIT(REGISTER_STACK) | REGISTER_BIT(REGISTER_PC);
	return true;
}

/* Each line is like "[<0>] do_wait+0x62/0xf0". */
static void read_kernel_stack(struct snapshot *snapshot)
{
	struct sample *sample = &snapshot->sample;
	snapshot->kernel_text = file_text("/proc/%d/task/%d/stack", sample->pid, sample->tid);
	for (char *rest = snapshot->kernel_text, *line;
	     sample->kernel_depth < MAX_KERNEL_DEPTH && (line = strsep(&rest, "\n"));) {
		char *name = strchr(line, ' '), *offset = name ? strchr(name, '+') : NULL;
		if (offset) {
			*offset = '\0';
			sample_add_kernel_function(sample, name + 1,
						   strtoull(offset + 1, NULL, 16));
		} else if (name) {
			sample_add_kernel_function(sample, UNKNOWN_FUNCTION, UINT64_MAX);
		}
	}
}

static void read_user_stack(struct snapshot *snapshot)
{
	struct sample *sample = &snapshot->sample;
	struct iovec ours = { snapshot->stack, sizeof(snapshot->stack) };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
	struct iovec theirs = { (void *)(uintptr_t)sample->registers[REGISTER_STACK],
				ours.iov_len };
	/* The read stops short where the stack's mapping ends. */
	ssize_t got = process_vm_readv(sample->tid, &ours, 1, &theirs, 1, 0);
	sample->stack = (struct span){ snapshot->stack, GREATER(got, 0) };
}

bool snapshot_take(struct snapshot *snapshot, int32_t pid, int32_t tid)
{
	struct sample *sample = &snapshot->sample;
	*sample = (struct sample){ .kind = SAMPLE_POLLED, .pid = pid, .tid = tid };
	snapshot->kernel_text = NULL;
	sample->time_ns = monotonic_ns();
	if (!read_registers(sample))
		return false;
	read_kernel_stack(snapshot);
	if (sample->known_registers)
		read_user_stack(snapshot);
	return sample->known_registers || sample->kernel_depth;
}

void snapshot_release(struct snapshot *snapshot)
{
	free(snapshot->kernel_text);
}
