/*
 * Saves the marks of programs that use whywait.h. One reader can fill one recording after another:
 *
 *   open, { begin_file, { resume, pause }..., end_file }..., close
 */
#pragma once

#include "common/map.h"
#include "recorder/budget.h"
#include "recorder/folder.h"
#include "recorder/slow/trail.h"

struct marks;

/* The trail, which may be NULL, gets the marks of requests. */
struct error *marks_open(struct trail *trail, struct marks **marks_out) MUST_CHECK;
/* Accepts NULL. */
void marks_close(struct marks *marks);

/* The folder and the budget must last until the file ends. */
void marks_begin_file(struct marks *marks, const struct folder *folder, struct budget *budget);
/* The keys of target_pids are served first. A later failure sounds the budget's alarm. */
struct error *marks_resume(struct marks *marks, int64_t from_ns, const struct map *target_pids)
	MUST_CHECK;
void marks_pause(struct marks *marks);
/* Saves the marks so far, and reads on. Tells whether any were dropped for want of room. */
struct error *marks_flush(struct marks *marks, bool *is_cut_short_out) MUST_CHECK;
/* Without a pause before it, the next file goes on where this one ends. */
struct error *marks_end_file(struct marks *marks) MUST_CHECK;
/* Why some programs' marks may be missing, or NULL. */
const char *marks_shortfall(const struct marks *marks);
