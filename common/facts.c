#include "common/facts.h"

#include <strings.h>

static const struct {
	const char *name, *words;
} facts[FACT_COUNT] = {
	[FACT_CALLS] = { "calls", "each wait's system call, object and stack" },
	[FACT_TIMER_CALLBACKS] = { "timer_callbacks", "timers' callbacks" },
	[FACT_THROTTLING] = { "throttling", "throttling by CPU quotas" },
	[FACT_KERNEL_LOCKS] = { "kernel_locks", "contention for kernel locks" },
	[FACT_RECLAIM] = { "reclaim", "direct reclaim" },
	[FACT_WRITEBACK] = { "writeback", "throttled writeback" },
	[FACT_SOCKET_DATA] = { "socket_data", "sockets' arrivals, reads, sends and queues" },
	[FACT_CONNECTIONS] = { "connections", "new TCP connections" },
	[FACT_ACCEPTS] = { "accepts", "the moment of each accept" },
	[FACT_RETRANSMITS] = { "retransmits", "TCP's retransmits" },
};

const char *backend_name(enum backend backend)
{
	return backend == BACKEND_BPF ? "bpf" : backend == BACKEND_TRACEFS ? "tracefs" : "auto";
}

struct error *option_backend(const char *text, void *field)
{
	for (enum backend backend = 0; backend <= BACKEND_AUTO; backend++) {
		if (strcasecmp(text, backend_name(backend)) == 0) {
			*(enum backend *)field = backend;
			return NULL;
		}
	}
	return error_hint(error_new(ERROR_USAGE, "unknown backend '%s'", text),
			  "choose auto, bpf or tracefs");
}

struct error *backend_by_default(enum backend *backend_out)
{
	const char *text = getenv("WHYWAIT_BACKEND");
	struct error *err = option_backend(text && *text ? text : "auto", backend_out);
	return err ? error_wrap(err, "WHYWAIT_BACKEND") : NULL;
}

const char *fact_name(enum fact fact)
{
	return facts[fact].name;
}

const char *fact_words(enum fact fact)
{
	return facts[fact].words;
}
