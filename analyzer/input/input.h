/* Any input, as one stream of events in time order. */
#pragma once

#include "analyzer/formats/input_source.h"
#include "analyzer/formats/recording.h"
#include "analyzer/formats/samples_file.h"
#include "analyzer/input/event.h"

/* Something that makes a report less sure. Scripts go by the code. */
struct warning {
	char *code, *message;
	size_t length; /* Of the message, without the count that a repeated one ends with. */
	uint64_t count;
};

typedef VECTOR(struct warning) warning_vector;

/* One that is there already is only counted. */
void warnings_add(warning_vector *warnings, const char *code, const char *format, ...) PRINTF(3);
void warnings_release(warning_vector *warnings);

/* What an input can tell. The later stages go by these, and never by its format. */
enum capability {
	CAN_LIST_THREADS =
		1, /* It names every thread, also those that never ran, and says what each is. */
	CAN_MARK_PAUSES = 2, /* It says when tracing came on and went off, so a silence is real. */
	CAN_NAME_MISSING_EVENTS =
		4,               /* It warns of them, so an event that is absent did not happen. */
	CAN_TELL_FIRST_FACT = 8, /* It and the bits above stand for each enum fact. */
};

/* What is known about an input. All that follows origin_ns is final only at its end. */
struct input_facts {
	uint32_t capabilities;
	const struct recording *recording; /* For reading and copying its files; or NULL. */
	const struct recording *metadata; /* Its devices, target and so on; empty if it has none. */
	int64_t origin_ns;                /* The start, on the input's own clock. */
	int64_t duration_ns;
	uint32_t cpus;
	bool complete;
	bool marks_cut_short;
	/* The start of the command that captures such an input; NULL for 'whywait record'. */
	const char *capture_command;
	bool lacks_context;  /* Its wake-ups do not say whether they were in an interrupt. */
	uint64_t traced;     /* A bit for each type of event that it has, or was asked to have. */
	const char *backend; /* "bpf" or "tracefs"; NULL for another tool's trace. */
	const char *kernel;  /* Its release, or NULL. */
	uint64_t events, switches, wakeups, lost;
	uint64_t disordered; /* Events that went back in time, and took the time of the one before.
			      */
	VECTOR(uint64_t) lost_by_cpu;
	warning_vector warnings;
};

#define CAPTURE_WITH_PERF "perf record -a"
#define CAPTURE_WITH_TRACE_CMD "trace-cmd record"

static inline bool input_can(const struct input_facts *facts, enum capability capability)
{
	return facts->capabilities & capability;
}

static inline bool input_tells(const struct input_facts *facts, enum fact fact)
{
	return facts->capabilities & CAN_TELL_FIRST_FACT << fact;
}

static inline bool input_traces(const struct input_facts *facts, enum event_type type)
{
	return facts->traced >> type & 1;
}

struct code_address {
	uint64_t address;
	const char *object; /* NULL if nothing is known to be mapped there. */
	uint64_t offset;
};

struct branch {
	struct code_address from, to;
	bool is_mispredicted;
};

/* What a sample of perf has beyond its event. The ids are -1 where it lacks them. */
struct sample_details {
	int32_t pid, tid, cpu;
	uint64_t period;
	struct code_address ip;
	VECTOR(struct code_address) chain;
	VECTOR(struct branch) branches;
};

/* Each kind of input embeds one of these as its first member. */
struct input {
	struct input_facts facts;
	char *path;
	struct input_source *source;
	/* Sets *more_out to false, and no event, at the end. */
	struct error *(*next)(struct input *input, struct event *event, bool *more_out);
	void (*release)(struct input *input);
	/* These two may be NULL. The first gives NULL if the latest event was no sample. */
	const struct sample_details *(*describe)(struct input *input);
	struct samples_file *(*open_stacks)(
		const struct input *input); /* For another tool's trace. */
	bool stacks_come_last;              /* Not before its events have been read. */
};

/* Recognises the input by its content; "-" is standard input. See recording_open for salvage. */
struct error *input_open(const char *path, bool salvage, struct input **input_out) MUST_CHECK;
struct error *input_next(struct input *input, struct event *event, bool *more_out) MUST_CHECK;
void input_close(struct input *input);
DEFINE_AUTO(struct input, input_close)
/* Adds to err which input it is about, and a hint. */
struct error *input_explain(struct error *err, const char *path) MAKES_ERROR;

/* For the kinds of input: raises one CPU's count of lost events by extra. */
void input_count_lost(struct input_facts *facts, uint32_t cpu, uint64_t extra);
/* Returns err, unless salvage makes a warning of it. */
struct error *input_meet_damage(struct input *input, bool salvage, struct error *err) MUST_CHECK;
