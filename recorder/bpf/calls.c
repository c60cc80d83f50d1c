#include "recorder/bpf/calls.h"

#include "common/calls.h"
#include "common/text.h"
#include "recorder/bpf/generated.h"

static enum object_kind object_of(const char *call)
{
	if (strcmp(call, "futex") == 0 || strcmp(call, "futex_wait") == 0)
		return OBJECT_FUTEX;
	return call_takes_descriptor(call) ? OBJECT_OTHER : OBJECT_NONE;
}

void calls_describe(struct settings *settings)
{
	for (size_t call = 0; call < LESSER(call_count, MOST_CALLS); call++)
		settings->object_of_call[call] = object_of(call_names[call] ?: "");
}
