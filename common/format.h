/* The numbers and names of the recording format. docs/format.md describes each field. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FORMAT_MAGIC "WHYWAIT\n"
#define FORMAT_DEFAULT_PATH "whywait.data"
#define FORMAT_META_FILE "meta"
#define FORMAT_CPU_FILE "cpu%u"
#define FORMAT_SAMPLES_FILE "samples"
#define FORMAT_MARKS_FILE "marks"
#define FORMAT_HOSTS_FILE "hosts" /* Beside the recordings of several hosts, which it lists. */
/* A report keeps each host's files open, and weighs each pair when it sets the clocks. */
#define MOST_HOSTS 256
/* Plain copies of other files. */
#define FORMAT_OBJECT_FILE "object-%u"
#define FORMAT_DEBUG_FILE "debug-%u"
#define FORMAT_JIT_FILE "jit-%d"
/* Among the limits of cgroups, the one that is no file. */
#define FORMAT_AFFINITY_SETTING "affinity"

enum {
	FORMAT_VERSION = 2,
	FORMAT_FILE_HEADER_SIZE = 12,
	FORMAT_SECTION_HEADER_SIZE = 12,
	FORMAT_MAX_SECTION_SIZE = 64 << 20,
	FORMAT_MAX_PAGE_SIZE = 1 << 20,
	FORMAT_MAX_CPUS = 8192,
};

enum section_type {
	SECTION_MACHINE = 1,
	SECTION_EVENT_FORMAT = 2,
	SECTION_DISK = 3,
	SECTION_INTERFACE = 4,
	SECTION_TARGET = 5,
	SECTION_TARGET_PIDS = 6,
	SECTION_RESUME = 7,
	SECTION_TASKS = 8,
	SECTION_PAUSE = 9,
	SECTION_WARNING = 10,
	SECTION_END = 11,
	SECTION_PAGES = 12,
	SECTION_CONTEXT = 13,
	SECTION_SAMPLES = 14,
	SECTION_SAMPLES_END = 15,
	SECTION_MARKS = 16,
	SECTION_MARKS_END = 17,
	SECTION_TARGET_NAMES = 18,
	SECTION_SAMPLES_RESTART = 19,
	SECTION_STEAL = 20,
	SECTION_EVENTS = 21,
	SECTION_SOURCE = 22,
	SECTION_DROPPED = 23,
	SECTION_HOST = 24,
};

enum record_type {
	/* Within SECTION_CONTEXT. */
	RECORD_OBJECT = 1,
	RECORD_COPY = 2,
	RECORD_MAP = 3,
	RECORD_FORK = 4,
	RECORD_EXEC = 5,
	RECORD_READING = 6,
	RECORD_COMMAND = 9,
	RECORD_CGROUP_LIMIT = 11,
	RECORD_RUNTIME = 12,
	RECORD_THREAD_NAME = 13,
	RECORD_UNREAD = 15,
	RECORD_CONNECTION = 16,
	/* Within SECTION_SAMPLES. */
	RECORD_FUNCTION = 7,
	RECORD_SAMPLE = 8,
	RECORD_FRAME = 10,
	RECORD_DUMP = 14,
};

enum connection_flag {
	CONNECTION_IS_SERVERS = 1, /* This end came by a listener. */
	CONNECTION_IS_UNACCEPTED = 2,
	CONNECTION_HAS_UNREAD = 4,
};

/* Beside the kinds of whywait.h. */
enum {
	MARK_LOSS = 0
};

enum backend {
	BACKEND_TRACEFS = 0,
	BACKEND_BPF = 1,
	BACKEND_COUNT,
};

/* What BPF can tell beyond tracefs, each where the kernel has its hooks. common/facts.h names them.
 */
enum fact {
	FACT_CALLS = 0,
	FACT_TIMER_CALLBACKS = 1,
	FACT_THROTTLING = 2,
	FACT_KERNEL_LOCKS = 3,
	FACT_RECLAIM = 4,
	FACT_WRITEBACK = 5,
	FACT_SOCKET_DATA = 6,
	FACT_CONNECTIONS = 7,
	FACT_ACCEPTS = 8,
	FACT_RETRANSMITS = 9,
	FACT_COUNT,
};

enum sample_kind {
	SAMPLE_SWITCH = 0, /* Leaving its CPU: a moment after the sched_switch. */
	SAMPLE_CPU = 1,    /* Running, at a tick of a clock. */
	SAMPLE_WAKER = 2,  /* Waking another thread: within a moment of the sched_waking. */
	SAMPLE_POLLED = 3, /* Found blocked, through /proc. */
};

/* How a blocked thread depends on another. From BLOCKER_FILE_LOCK on, that is a whole process. */
enum blocker_kind {
	BLOCKER_RUNTIME = 0,   /* It has the lock, as a runtime says. */
	BLOCKER_MUTEX = 1,     /* It has the lock, by the look of the memory at the futex. */
	BLOCKER_ABANDONED = 2, /* Likewise, but the process has no such thread. */
	BLOCKER_JOIN = 3,
	BLOCKER_FILE_LOCK = 4,
	BLOCKER_READER = 5, /* It has the other end of the full pipe or socket. */
	BLOCKER_ANSWER = 6, /* It is the server on this connection. */
	BLOCKER_UNREAD = 7, /* Likewise, and it has not read what it was sent. */
	BLOCKER_KIND_COUNT,
};

struct blocker {
	enum blocker_kind kind;
	int32_t id; /* A tid or a pid; 0 if that is not known. */
};

#define NO_BLOCKER ((struct blocker){ 0 })

static inline bool blocker_is_known(struct blocker blocker)
{
	return blocker.kind || blocker.id;
}

/*
 * Registers, as DWARF numbers them. The analyzer goes by the recording's architecture. For the
 * recorder, sampler/sample.h has REGISTER_PC and the like, of the machine that it is built for.
 */
enum {
	X86_64_FIRST_ARGUMENT = 5,
	X86_64_FRAME = 6,
	X86_64_STACK = 7,
	X86_64_PC = 16,
	X86_64_REGISTERS = 17,

	ARM64_FIRST_ARGUMENT = 0,
	ARM64_FRAME = 29,
	ARM64_LINK = 30,
	ARM64_STACK = 31,
	ARM64_PC = 32,
	ARM64_REGISTERS = 33,

	MOST_SAMPLE_REGISTERS = ARM64_REGISTERS,
};

/* Code lies higher only if a program asks for that. Above are tags and signatures. */
#define ARM64_ADDRESS_MASK ((1ULL << 48) - 1)

/* In a mask of registers, which needs more than 32 bits. */
#define REGISTER_BIT(number) (1ULL << (number))

enum counter {
	COUNTER_CYCLES = 0,
	COUNTER_INSTRUCTIONS = 1,
	COUNTER_CACHE_MISSES = 2,
	COUNTER_PAGE_FAULTS = 3,
	COUNTER_COUNT,
};

enum target_kind {
	TARGET_EVERYTHING = 0,
	TARGET_COMMAND = 1,
	TARGET_PIDS = 2,
	TARGET_COMM = 3,
	TARGET_CGROUP = 4,
};

enum end_reason {
	END_REQUESTED = 0,
	END_SIZE_LIMIT = 1,
	END_DISK_FULL = 2,
	END_IO_ERROR = 3,
};

/* Why a recording ended before it was asked to, in words; NULL if it did not. */
static inline const char *end_reason_text(enum end_reason reason)
{
	switch (reason) {
	case END_REQUESTED:
		return NULL;
	case END_SIZE_LIMIT:
		return "it reached its size limit (--max-size)";
	case END_DISK_FULL:
		return "the disk was full";
	case END_IO_ERROR:
		break;
	}
	return "its data could not be saved";
}
