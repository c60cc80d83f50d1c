/* Reads the signs of all CPUs and of the marks in the order of time, and finds what was slow. */
#pragma once

#include "recorder/slow/slow.h"
#include "recorder/slow/trail.h"
#include "recorder/target.h"

struct watch;

/* The target must outlive the watch. */
struct watch *watch_new(const struct target *target, int64_t limit_ns);
/* Nobody may still be adding to its trails. This and the next four accept NULL. */
void watch_free(struct watch *watch);
/* The watch owns these. */
struct trail *watch_add_cpu(struct watch *watch);
struct trail *watch_marks(struct watch *watch);
void watch_note_command(struct watch *watch, int32_t pid);
/* What began before now is not judged, since events are missing. */
void watch_restart(struct watch *watch, int64_t now_ns);

/* Appends the target's slow things that have ended since the last call. */
void watch_find_ended(struct watch *watch, slow_vector *found);
/* Appends, each only once, those that were still going on then, patience_ns past the limit. */
void watch_find_open(struct watch *watch, int64_t patience_ns, slow_vector *found);
