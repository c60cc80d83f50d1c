/* A source of events: BPF or tracefs. Each fills a buffer for every CPU. */
#pragma once

#include "common/facts.h"
#include "common/fields.h"
#include "recorder/sampler/sample.h"

/* What a report lacks without some event. Both sources say it alike. */
#define FOR_BIRTHS "following new threads and processes"
#define FOR_NAMES "following changes of name"
#define FOR_KILLS "telling a kill from a wake-up"
#define FOR_INTERRUPTS "naming the interrupt that ends a wait"
#define FOR_TIMERS "telling sleeps from other waits"
#define FOR_DISKS "naming disk waits"
#define FOR_NETWORK "naming network waits"
#define KERNEL_HINT "boot a kernel that has it, such as your distribution's own"

struct buffer_layout {
	index_vector cpus;   /* All that are present: one that is offline may come back. */
	index_vector online; /* At the start. */
	uint32_t page_size;
	uint32_t long_size;    /* The kernel's, which need not be ours. */
	uint64_t buffer_bytes; /* For each CPU. */
};

struct buffer_counts {
	uint64_t saved, lost;
};

/* What went unrecorded though no buffer overflowed. */
struct dropped {
	uint64_t stacks; /* Waits that got no key: new ones came too fast. */
	uint64_t events; /* Those that interrupted the recording of their like. */
};

/* One visit to a buffer, which may make several sections. */
struct turn {
	int64_t until_ns;
	bool ends_file;
	uint64_t bytes; /* Taken from the kernel so far. */
	bool is_done;   /* Every event before until_ns has been packed. */
};

/* One CPU's events. Only counts may be called by two threads at once. */
struct buffer {
	int fd;          /* Readable when it is filling; or -1. */
	int interval_ms; /* It wants a turn at least this often. */
	enum section_type section;
	/* These two make the fields of one section. */
	struct error *(*pack)(struct buffer *buffer, struct turn *turn, byte_vector *fields);
	/* A file's first: what the file before has that may reach into this one's time. */
	struct error *(*pack_seam)(struct buffer *buffer, byte_vector *fields);
	struct buffer_counts (*counts)(const struct buffer *buffer);
	void (*close)(struct buffer *buffer);
	struct trail *trail; /* If it is set, it gets the signs of what is packed. */
};

/* The stacks of waiters and wakers, from a source that takes them itself. */
struct stack_feed {
	void (*set_on)(struct stack_feed *feed, bool on);
	void (*drain)(struct stack_feed *feed, sample_receiver *deliver, void *receiver);
};

struct event_format {
	const char *system, *name;
	char *text;
};

/* Each kind of source embeds one as its first member. */
struct source {
	enum backend backend;
	struct buffer_layout layout;
	uint32_t facts;               /* A bit for each enum fact. */
	char *why_absent[FACT_COUNT]; /* Where BPF lacks one. */
	VECTOR(char *) missing;       /* A warning for each event that reports need and lack. */
	VECTOR(struct event_format) formats;
	const char *const *call_names; /* By number, with NULL for a gap. */
	size_t call_count;
	struct stack_feed *stacks; /* Or NULL. */

	struct error *(*set_tracing)(struct source *source, bool on);
	struct error *(*open_buffer)(struct source *source, uint32_t cpu,
				     struct buffer **buffer_out);
	void (*release)(struct source *source);
	/* These may be NULL. */
	void (*begin_stretch)(struct source *source);
	struct dropped (*dropped)(struct source *source);
};

struct source_options {
	uint64_t buffer_bytes;                   /* 0 picks a size. */
	const struct kernel_names *kernel_names; /* It must outlive the source. */
	bool takes_stacks;
};

/* With tracing off. If BACKEND_AUTO falls back on tracefs, *why_not_bpf_out says why. */
struct error *source_open(enum backend backend, const struct source_options *options,
			  struct source **source_out, struct error **why_not_bpf_out) MUST_CHECK;
/* Leaves nothing in the kernel. Its buffers must be closed first. */
void source_close(struct source *source);
DEFINE_AUTO(struct source, source_close)

static inline struct error *source_set_tracing(struct source *source, bool on)
{
	return source->set_tracing(source, on);
}

/* From here on, events must make sense without those before. */
void source_begin_stretch(struct source *source);
/* Since it was opened. */
struct dropped source_dropped(struct source *source);
/* The text of an event's format, or NULL. */
const char *source_format(const struct source *source, const char *name);

/* For the kinds of source: fills in the CPUs, and what is usual. */
struct error *source_lay_out(struct source *source, uint64_t buffer_bytes) MUST_CHECK;
