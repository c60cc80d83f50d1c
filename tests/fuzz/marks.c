/* The ring of whywait.h, which any process can fill with anything for the recorder to read. */
#include "common/whywait.h"
#include "recorder/marks/ring.h"
#include "tests/fuzz/targets.h"

/* The input is the ring's head and first slots, twice over: it changes between two reads. */
void fuzz_marks(struct span input)
{
	AUTO(free) struct whywait_ring *shared = NEW(struct whywait_ring);
	struct mark_ring ring = { .shared = shared, .pid = getpid() };
	SCOPED(mark_log_release) struct mark_log log;
	mark_log_init(&log, NULL, NULL);
	log.stopped = true;
	size_t half = LESSER(input.length / 2, sizeof(*shared));
	for (size_t i = 0; half && i < 2; i++) {
		memcpy(shared, input.data + i * half, half);
		mark_ring_drain(&ring, &log);
	}
	free(ring.waiting.items);
}
