/* The small typed events that every input is reduced to. */
#pragma once

#include "common/packed_event.h"
#include "common/text.h"

/* The kernel's prev_state bits. */
enum {
	TASK_SLEEPING = 0x01,
	TASK_UNINTERRUPTIBLE = 0x02,
	TASK_STOPPED = 0x04,
	TASK_TRACED = 0x08,
	TASK_DEAD = 0x10,
	TASK_ZOMBIE = 0x20,
	TASK_PARKED = 0x40,
	TASK_IDLE = 0x80,
	TASK_PREEMPTED = 0x100,
};
/* Their letters, lowest bit first. */
#define TASK_STATE_LETTERS "SDTtXZPI"

enum context {
	CONTEXT_TASK,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
	CONTEXT_UNKNOWN, /* The input has no flags. */
};

/* Each type, with the members of struct event that it sets. */
enum event_type {
	EVENT_OTHER, /* One that the analysis has no use for. */
	/*
	 * subject, subject_name and state leave; other and other_name come in. With FACT_CALLS, a
	 * wait also has: number, its system call; size, the key of its stack; address, a futex; or
	 * descriptor, with the file or socket as object.
	 */
	EVENT_SWITCH,
	EVENT_WAKING,    /* subject, subject_name */
	EVENT_WAKEUP,    /* subject, subject_name */
	EVENT_BIRTH,     /* subject, subject_name; number is the clone flags or -1. */
	EVENT_RENAME,    /* subject (or -1: the current thread), subject_name */
	EVENT_EXEC,      /* subject; other is its former tid. */
	EVENT_EXIT,      /* subject */
	EVENT_SIGNAL,    /* number, delivered to the current thread */
	EVENT_IRQ_ENTRY, /* number, label */
	EVENT_IRQ_EXIT,
	EVENT_SOFTIRQ_ENTRY, /* number */
	EVENT_SOFTIRQ_EXIT,
	EVENT_TIMER_ENTRY, /* label is the callback, with FACT_TIMER_CALLBACKS. */
	EVENT_TIMER_EXIT,
	/* number is the device, address the sector, size in sectors, label the "rwbs" letters. */
	EVENT_DISK_SUBMIT,
	EVENT_DISK_INSERT,
	EVENT_DISK_ISSUE,
	EVENT_DISK_REQUEUE,
	EVENT_DISK_COMPLETE,
	/* label is the interface, address identifies the packet, size is in bytes. */
	EVENT_NET_QUEUE,
	EVENT_NET_TRANSMIT,
	EVENT_NET_ARRIVE,
	EVENT_NET_RECEIVE,
	/* Only BPF has the next ones. packed_catalog.c names the members of each. */
	EVENT_THREAD,
	EVENT_CGROUP,
	EVENT_FILE,
	EVENT_SOCKET,
	EVENT_THROTTLE,
	EVENT_CONTENTION_BEGIN,
	EVENT_CONTENTION_END,
	EVENT_SPINLOCK,
	EVENT_RECLAIM_BEGIN,
	EVENT_RECLAIM_END,
	EVENT_WRITEBACK_PAUSE,
	EVENT_SOCKET_SEND,
	EVENT_SOCKET_READ,
	EVENT_SOCKET_ARRIVAL,
	EVENT_SOCKET_ESTABLISHED,
	EVENT_SOCKET_QUEUE,
	EVENT_SOCKET_ACCEPT,
	EVENT_RETRANSMIT,
	EVENT_RETRANSMIT_SYNACK,
	/* Marks, from whywait.h. They have a thread but no CPU. address is the lock, label the
	 * name. */
	EVENT_SPIN_BEGIN,
	EVENT_SPIN_END,
	EVENT_SPIN_RELEASE,
	EVENT_FALSE_WAKEUP,
	EVENT_PROGRESS,
	EVENT_SCOPE_BEGIN,
	EVENT_SCOPE_END,
	EVENT_REQUEST_BEGIN, /* address is its id. */
	EVENT_REQUEST_END,
	EVENT_MARKS_LOST, /* size marks of the process pid are missing. */
			  /* The rest are not the kernel's, and have no current thread. */
	/*
	 * size events (0: some) of this CPU are missing, up to the time in number. Where
	 * number is -1, the gap lies behind: from its latest event to its next.
	 */
	EVENT_LOSS,
	EVENT_PAUSE,
	EVENT_RESUME, /* number indexes the recording's stretches. */
	/* This CPU's events up to here were overwritten, so all that came before is partial. */
	EVENT_LATE_START,
};

/* Spans are borrowed until the next event is read. Absent numbers are -1, absent spans empty. */
struct event {
	int64_t time_ns; /* From the start of the recording; never decreasing. */
	enum event_type type;
	enum context context;
	uint32_t cpu;
	int32_t tid;   /* The current thread, which an interrupt merely landed on. 0 is idle. */
	int32_t pid;   /* Its process, where the input says. */
	bool is_aside; /* It does not show who is on which CPU: one of perf's own samples, say. */
	uint8_t object_kind, user_mode; /* Of a switch: enums of packed_event.h. */
	const char *name;               /* The kernel's name for the event. */
	struct span task_name;          /* The current thread's, where the input says. */

	int64_t subject, other, state, number, address, size, object, descriptor;
	struct span subject_name, other_name, label;
};
