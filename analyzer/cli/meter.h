/* Shows on a terminal how far a long analysis has got. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct meter {
	int64_t due_ns;    /* INT64_MAX if it is never to be shown. */
	int64_t length_ns; /* Of the input, or 0 if that is not known. */
	bool is_drawn;
};

struct meter meter_start(bool is_wanted);
/* Fits timeline_options.on_progress. */
void meter_show_reading(void *meter, int64_t reached_ns);
void meter_show_stage(struct meter *meter, const char *words);
void meter_erase(struct meter *meter);
