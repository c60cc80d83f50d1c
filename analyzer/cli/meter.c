#include "analyzer/cli/meter.h"

#include <stdio.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/units.h"

#define PATIENCE_NS (500 * MILLISECOND)
#define REDRAW_NS (100 * MILLISECOND)
#define ERASE_LINE "\r\033[K"

struct meter meter_start(bool is_wanted)
{
	bool is_visible = is_wanted && tcgetpgrp(STDERR_FILENO) == getpgrp();
	return (struct meter){ .due_ns = is_visible ? monotonic_ns() + PATIENCE_NS : INT64_MAX };
}

void meter_show_reading(void *argument, int64_t reached_ns)
{
	struct meter *meter = argument;
	if (monotonic_ns() < meter->due_ns)
		return;
	if (meter->length_ns)
		fprintf(stderr, ERASE_LINE "whywait: reading, %.0f%%",
			100 * LESSER(RATIO(reached_ns, meter->length_ns), 1));
	else
		fprintf(stderr, ERASE_LINE "whywait: reading, %s so far",
			show_duration(reached_ns).text);
	meter->due_ns = monotonic_ns() + REDRAW_NS;
	meter->is_drawn = true;
}

void meter_show_stage(struct meter *meter, const char *words)
{
	meter->is_drawn |= monotonic_ns() >= meter->due_ns;
	if (meter->is_drawn)
		fprintf(stderr, ERASE_LINE "whywait: %s", words);
}

void meter_erase(struct meter *meter)
{
	if (meter->is_drawn)
		fputs(ERASE_LINE, stderr);
}
