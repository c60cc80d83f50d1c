/* The numbers that a recording has for what was read from language runtimes. */
#pragma once

enum language {
	LANGUAGE_NONE = 0,
	LANGUAGE_GO = 1,
	LANGUAGE_JAVA = 2,
	LANGUAGE_PYTHON = 3,
	LANGUAGE_JAVASCRIPT = 4,
	LANGUAGE_COUNT,
};

/* Whose code a function is. */
enum origin {
	ORIGIN_OWN = 0,
	ORIGIN_DEPENDENCY = 1, /* An installed package. */
	ORIGIN_STANDARD = 2,   /* The standard library or the runtime. A scrub keeps these names. */
	ORIGIN_COUNT,
};

enum runtime_status {
	RUNTIME_READ = 0,
	RUNTIME_UNKNOWN_VERSION = 1,
	RUNTIME_REFUSED = 2, /* The recorder may not read its memory. */
	RUNTIME_STATUS_COUNT,
};

/* What a task is doing. A task is a goroutine, a job for a pool, or an interpreter's thread. */
enum task_state {
	TASK_ON_THREAD = 0, /* It runs or is in a system call: the kernel's events tell which. */
	TASK_RUNNABLE = 1,
	TASK_LOCK = 2,
	TASK_SEND = 3,    /* To a channel that is full. */
	TASK_RECEIVE = 4, /* From a channel, or in a select. */
	TASK_POOL = 5,    /* For one of a few connections or threads. */
	TASK_NETWORK = 6,
	TASK_SLEEP = 7,
	TASK_COLLECTOR = 8,
	TASK_OTHER = 9, /* At a condition variable or a WaitGroup, say. */
	TASK_STATE_COUNT,
};

enum {
	FRAME_IS_INLINED = 1,
	FRAME_IS_ENTRY = 2, /* Native code entered the interpreter to call it. */
};

enum {
	TASK_IS_PRESUMED = 1,  /* The runtime does not say who holds, so that was inferred. */
	TASK_IN_REQUEST = 2,   /* Someone awaits its answer. */
	TASK_STANDS_STILL = 4, /* For TASK_STILL_MS, no task has left the queue that it is in. */
};

enum {
	TASK_STILL_MS = 300
};

/* Frames that are no functions, but say what the runtime is doing. */
#define FRAME_GIL "[GIL]"
#define FRAME_COLLECTOR "[garbage collection]"
#define FRAME_SAFEPOINT "[safepoint]"
#define FRAME_MONITOR "[monitor]"
#define FRAME_EVENT_LOOP "[event loop]"
