#include "recorder/steal.h"

#include "common/files.h"
#include "common/units.h"

#define READING_INTERVAL_NS SECOND

/* The columns of the first line of /proc/stat. */
enum column {
	COLUMN_IDLE = 3,
	COLUMN_IO_WAIT = 4,
	COLUMN_STEAL = 7,
};

void steal_start(struct steal_meter *meter, int64_t now_ns)
{
	*meter = (struct steal_meter){ 0 };
	AUTO(free) char *text = file_text("/proc/stat");
	if (!text || !text_starts_with(text, "cpu "))
		return;
	char *at = text + strlen("cpu ");
	int64_t tick_ns = SECOND / sysconf(_SC_CLK_TCK);
	for (int column = 0; column < COLUMN_STEAL; column++) {
		int64_t spent_ns = strtoll(at, &at, 10) * tick_ns;
		if (column != COLUMN_IDLE && column != COLUMN_IO_WAIT)
			meter->busy_ns += spent_ns;
	}
	meter->stolen_ns = strtoll(at, NULL, 10) * tick_ns;
	meter->time_ns = now_ns;
}

static struct error *take_reading(struct steal_meter *meter, struct meta *meta, int64_t now_ns)
{
	const struct steal_meter before = *meter;
	steal_start(meter, now_ns);
	/* On real hardware the total stays 0, and there is nothing to save. */
	if (!before.time_ns || !meter->stolen_ns)
		return NULL;
	return meta_add_steal(meta, before.time_ns, now_ns,
			      GREATER(meter->stolen_ns - before.stolen_ns, 0),
			      GREATER(meter->busy_ns - before.busy_ns, 0));
}

struct error *steal_tend(struct steal_meter *meter, struct meta *meta)
{
	int64_t now_ns = monotonic_ns();
	if (!meter->time_ns || now_ns - meter->time_ns < READING_INTERVAL_NS)
		return NULL;
	return take_reading(meter, meta, now_ns);
}

struct error *steal_stop(struct steal_meter *meter, struct meta *meta, int64_t now_ns)
{
	struct error *err = take_reading(meter, meta, now_ns);
	*meter = (struct steal_meter){ 0 };
	return err;
}
