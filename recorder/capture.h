/* Tracing, and the recording that it flows into. The first can outlive the second. */
#pragma once

#include "recorder/owner.h"
#include "recorder/ring/save.h"
#include "recorder/slow/watch.h"
#include "recorder/target.h"

struct capture;

struct capture_totals {
	struct buffer_counts events;
	uint64_t bytes;
	enum end_reason reason;
};

/* Gets everything ready, with tracing off. The arguments must outlive the capture. */
struct error *capture_open(const struct config *config, const struct owner *owner,
			   struct target *target, struct capture **capture_out) MUST_CHECK;
/* Leaves no trace in the kernel. Without capture_finish the recording stays incomplete. */
void capture_close(struct capture *capture);
DEFINE_AUTO(struct capture, capture_close)

/* Whether all has gone well so far, with room to go on. */
struct error *capture_check_start(struct capture *capture) MUST_CHECK;
/* Checks that too, and puts the recording at its path. If it is closed before, it leaves nothing.
 */
struct error *capture_publish(struct capture *capture) MUST_CHECK;

/* These sound the alarm when they fail. */
void capture_resume(struct capture *capture);
void capture_pause(struct capture *capture);
void capture_note_command(struct capture *capture, int32_t pid);
/* Call it a few times a second. */
void capture_tend(struct capture *capture);

/* Readable once the recording must end, for want of room or after a failure. */
int capture_alarm_fd(const struct capture *capture);
bool capture_has_sockets(const struct capture *capture);
struct capture_totals capture_totals(struct capture *capture);
/*
 * Stops tracing and saves the rest. Lack of room is no failure: the totals tell of it. A recording
 * that is no longer whole at its path is one.
 */
struct error *capture_finish(struct capture *capture) MUST_CHECK;
/*
 * Finishes the recording and begins the next at that instant, with tracing on throughout. If the
 * finished one's totals say that it ended early, there is no next: call capture_finish. After an
 * error, only close the capture.
 */
struct error *capture_rotate(struct capture *capture, struct capture_totals *totals_out) MUST_CHECK;

/* With --ring, finished recordings stay in memory, and the next begins when this says so. */
bool capture_ring_must_turn(const struct capture *capture);
/* Saves them, and the present one so far, as one. Tracing must be on. The ring stays as it was. */
struct error *capture_save_ring(struct capture *capture, const struct save_order *order,
				struct saved *saved_out) MUST_CHECK;

/* NULL without --save-slower-than. */
struct watch *capture_watch(const struct capture *capture);
/* Gives the watch all that has happened. Tracing must be on. False if recording has failed. */
bool capture_catch_up(struct capture *capture);
