/* What each runtime's reader gives. It never stops its process, and never writes to it. */
#pragma once

#include "recorder/runtimes/dump.h"
#include "recorder/runtimes/image.h"
#include "recorder/runtimes/remote.h"
#include "recorder/sampler/sample.h"

/* The reads that one call of a reader may make. */
enum {
	READS_TO_OPEN = 32 << 10,
	READS_TO_NAME = 2 << 10,
	READS_TO_DUMP = 4 << 10,
};

/* A process that is read. It outlives its reader's state. */
struct subject {
	int32_t pid;
	struct remote *remote; /* Turned to this process before each call. */
	struct frame_table *frames;
	char version[32]; /* As "3.11.2". The reader fills it in if it can, also when it gives up.
			   */

	struct map outer_tids;
	int64_t tids_read_ns;
};

/* The kernel's number for a thread that the process, perhaps in a container, calls so; or 0. */
int32_t subject_thread(struct subject *subject, int32_t inner_tid);

/* The runtime's frames in one sample. */
struct naming {
	struct runtime_stack stack;
	/*
	 * In bytes above the sample's stack pointer. They take the place of the native frames whose
	 * stack pointers lie from low up to high. With two zeros they are innermost and hide none.
	 */
	uint32_t low, high;
	int32_t holder; /* For SAMPLE_POLLED: the thread that has the lock it waits for; or 0. */
};

typedef void thread_namer(void *context, int32_t tid, const char *name);

enum opening {
	OPENED,
	OPEN_LATER, /* It has not finished starting. */
	OPEN_NEVER, /* Its version is not known. */
};

struct runtime_reader {
	enum language language;
	/* A glob for the name of a library that may hold it, or NULL. Any program may. */
	const char *library;
	/* Asked once for each file, so the image's bias means nothing. */
	bool (*is_in)(const struct image *image);
	/* The image lasts only for this call. */
	enum opening (*open)(struct subject *subject, const struct image *image, void **state_out);
	void (*close)(void *state);

	/* Each of these may be NULL. A sample comes up to some 20 ms after it was taken. */
	void (*name_sample)(void *state, const struct sample *sample, struct naming *naming);
	void (*dump)(void *state, struct dump *dump);
	void (*name_threads)(void *state, thread_namer *take, void *context);
};

extern const struct runtime_reader go_reader, hotspot_reader, python_reader, node_reader;
