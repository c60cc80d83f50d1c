/* What the recorder tells its user while it runs, and at the end. */
#pragma once

#include "recorder/capture.h"

/* Whether stderr is a terminal that we may draw on: ours, and in the foreground. */
bool status_is_visible(void);
void status_draw(bool paused, int64_t elapsed_ns, const struct capture_totals *totals);
void status_erase(void);
void status_announce(const struct config *config, const struct target *target, bool paused);
void status_tell_rotation(const struct config *config, int64_t elapsed_ns,
			  const struct capture_totals *totals);
void status_warn_of_losses(const struct capture_totals *totals);
void status_summarise(const char *path, int64_t elapsed_ns, const struct capture_totals *totals);
/* Consumes err, which is the outcome of saving the ring. */
void status_tell_save(const char *path, struct error *err, const struct saved *saved);
void status_tell_ring_ended(const struct config *config);

/* For --hosts. */
void status_announce_hosts(const struct config *config, size_t count, bool paused);
void status_draw_gathering(uint64_t bytes, uint64_t of_bytes);
void status_summarise_hosts(const char *path, size_t count, size_t of_count, int64_t elapsed_ns,
			    const struct capture_totals *totals);
