#include "recorder/runtimes/node/blocked.h"

#include "common/files.h"
#include "common/units.h"

#define BARE_TRUST_NS (5 * SECOND)

enum {
	PAGE_BYTES = 4096
};

static struct bare_place *bare_place(struct blocked_stacks *stacks, uint64_t sp)
{
	return &stacks->bare_places[hash_mix(1, sp) % BARE_PLACES];
}

void blocked_note_bare(struct blocked_stacks *stacks, const struct sample *sample)
{
	uint64_t sp = sample->registers[REGISTER_STACK];
	*bare_place(stacks, sp) = (struct bare_place){ sp, monotonic_ns() };
}

static bool is_still_there(const struct sample *sample)
{
	AUTO(free) char *call = file_text("/proc/%d/task/%d/syscall", sample->pid, sample->tid);
	AUTO(free)
	char *place =
		text_format(" %#llx %#llx\n", (unsigned long long)sample->registers[REGISTER_STACK],
			    (unsigned long long)sample->registers[REGISTER_PC]);
	return call && strstr(call, place);
}

const struct sample *blocked_extend(struct blocked_stacks *stacks, struct remote *remote,
				    const struct sample *sample)
{
	uint64_t sp = sample->registers[REGISTER_STACK];
	const struct bare_place *bare = bare_place(stacks, sp);
	size_t length = sample->stack.length;
	if ((sample->kind != SAMPLE_SWITCH && sample->kind != SAMPLE_POLLED) ||
	    length != USER_STACK_BYTES ||
	    (bare->sp == sp && monotonic_ns() - bare->checked_ns < BARE_TRUST_NS) ||
	    !is_still_there(sample))
		return NULL;
	/* All of it is read anew: this may be a later call that waits at the same depth. */
	length = 0;
	for (size_t part; length < sizeof(stacks->stack); length += part) {
		part = LESSER(PAGE_BYTES - (sp + length) % PAGE_BYTES,
			      sizeof(stacks->stack) - length);
		if (!remote_read_direct(remote, sp + length, stacks->stack + length, part))
			break;
	}
	stacks->sample = *sample;
	stacks->sample.stack = (struct span){ stacks->stack, length };
	return is_still_there(sample) ? &stacks->sample : NULL;
}
