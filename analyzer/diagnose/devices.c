#include "analyzer/diagnose/devices.h"

#include "common/units.h"

#define SATURATED_SHARE 0.85
/* Below this, a busy disk is being fed one request at a time. */
#define DEEP_QUEUE 1.5

bool device_is_saturated(const struct timeline *timeline, const struct source *device)
{
	return RATIO(device->busy_ns, timeline->observed_ns) >= SATURATED_SHARE;
}

static char *describe_disk(const struct timeline *timeline, const struct source *disk)
{
	if (!disk->operations)
		return text_format("The trace shows no request to %s from start to end.",
				   disk->name);
	double seconds = to_seconds(timeline->observed_ns);
	double depth = RATIO(disk->in_flight_ns, disk->busy_ns);
	char *text =
		text_format("%s is %.0f%% busy: %s requests/s, %s each, %s/s, queue depth %.1f.",
			    disk->name, 100 * RATIO(disk->busy_ns, timeline->observed_ns),
			    show_count((uint64_t)RATIO(disk->operations, seconds)).text,
			    show_duration(disk->in_flight_ns / (int64_t)disk->operations).text,
			    show_size((uint64_t)RATIO(disk->bytes, seconds)).text, depth);
	if (device_is_saturated(timeline, disk) && depth < DEEP_QUEUE)
		text_append(&text,
			    " It gets one request at a time; the trace cannot tell whether it "
			    "would do more with more in flight.");
	return text;
}

static char *describe_link(const struct timeline *timeline, const struct source *link)
{
	double megabits = 8e3 * RATIO(link->bytes, timeline->observed_ns);
	double backlog = RATIO(link->backlog_ns, timeline->observed_ns);
	char *text = text_format("%s sends %.1f Mbit/s", link->name, megabits);
	if (backlog >= 0.05)
		text_append(&text, ", and packets queue for it %.0f%% of the time.", 100 * backlog);
	else if (link->bits_per_second > 0)
		text_append(&text, " of the %.0f that it could.", link->bits_per_second / 1e6);
	else
		text_append(&text, "; its speed is unknown (give it with --link-speed).");
	return text;
}

char *device_describe(const struct timeline *timeline, const struct source *device)
{
	return device->kind == KIND_DISK ? describe_disk(timeline, device)
					 : describe_link(timeline, device);
}
