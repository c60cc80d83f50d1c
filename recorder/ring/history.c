#include "recorder/ring/history.h"

#include "common/text.h"
#include "common/units.h"

enum {
	/* More would keep the ring fuller, but each new volume means reading all of /proc. */
	SHARES = 6
};
#define USUAL_LEAST_AGE_NS SECOND

static void drop_oldest(struct history *history)
{
	volume_close(history->volumes.items[0]);
	memmove(history->volumes.items, history->volumes.items + 1,
		--history->volumes.count * sizeof(struct volume *));
}

void history_release(struct history *history)
{
	VECTOR_EACH(volume, &history->volumes)
		volume_close(*volume);
	free(history->volumes.items);
}

uint64_t history_bytes(const struct history *history)
{
	uint64_t bytes = 0;
	VECTOR_EACH(volume, &history->volumes)
		bytes += (*volume)->budget.used_bytes;
	return bytes;
}

/* Events are missing at the end of a volume that overflowed, so nothing may follow it. */
static bool ends_in_a_gap(const struct history *history)
{
	return history->volumes.count &&
	       (*VECTOR_LAST(&history->volumes))->budget.reason != END_REQUESTED;
}

void history_add(struct history *history, struct volume *volume)
{
	history_make_room(history, volume);
	while (ends_in_a_gap(history))
		drop_oldest(history);
	VECTOR_PUSH(&history->volumes, volume);
}

void history_list(const struct history *history, struct volume *present, volume_vector *volumes)
{
	if (!ends_in_a_gap(history))
		VECTOR_EACH(volume, &history->volumes)
			VECTOR_PUSH(volumes, *volume);
	VECTOR_PUSH(volumes, present);
}

void history_make_room(struct history *history, const struct volume *present)
{
	while (history->volumes.count &&
	       history_bytes(history) + present->budget.used_bytes > history->most_bytes)
		drop_oldest(history);
}

bool history_wants(const struct history *history, const struct volume *present)
{
	bool is_young = monotonic_ns() - present->from_ns < USUAL_LEAST_AGE_NS;
	return present->budget.reason != END_REQUESTED ||
	       present->budget.used_bytes >= history->most_bytes / (is_young ? 3 : SHARES);
}
