#include "analyzer/input/perf_guess.h"

#include "analyzer/formats/perf/record.h"
#include "analyzer/input/event.h"
#include "common/format.h"
#include "common/units.h"

enum {
	/* With 4 bytes less for a 32-bit kernel, and padded as perf does it. */
	SWITCH_BYTES = 68,
	NARROW_SWITCH_BYTES = 60,
	/* Older kernels have a field 'success', which is always 1, before the CPU. */
	WAKE_BYTES = 36,
	OLD_WAKE_BYTES = 44,
	PRIORITY_OFFSET = 28,
	TARGET_OFFSET = 32,
	LOWEST_PRIORITY = 139,
	/* How far from sched_switch's the ids are. Kernels differ in the direction. */
	WAKEUP_NEW_DISTANCE = 1,
	WAKEUP_DISTANCE = 2,
	LEAST_AGREEING = 4,
	MOST_EXAMINED = 100000,
};

/* A loss is told of only afterwards, and until then a thread may seem to have moved. */
#define STRAY_SHARE 0.1

/* What the samples of one event have shown. */
struct evidence {
	uint64_t samples;
	bool is_no_switch, is_no_wake;
	uint64_t on_sleepers; /* It named a thread that was asleep. */
	uint64_t first;       /* It was the first to do so in that sleep. */
	uint64_t moved;       /* Its CPU was not the one where the thread had last run. */
};

struct sleeper {
	int32_t cpu;
	bool is_asleep, is_woken;
};

struct survey {
	const struct perf_file *file;
	struct perf_guess guess;
	struct evidence *evidence; /* For each attribute. */
	VECTOR(struct sleeper) sleepers;
	struct map sleeper_by_tid;
};

static void survey_release(struct survey *survey)
{
	free(survey->evidence);
	free(survey->sleepers.items);
	map_release(&survey->sleeper_by_tid);
}

static int64_t number_at(const struct survey *survey, struct span raw, size_t offset, size_t size)
{
	struct bytes bytes = bytes_within(raw, offset, size, survey->file->big_endian);
	uint64_t number = bytes_number(&bytes, size);
	return size == 4 ? (int32_t)number : (int64_t)number;
}

static struct sleeper *sleeper_at(struct survey *survey, struct span raw, size_t offset)
{
	return MAP_ITEM(&survey->sleeper_by_tid, &survey->sleepers,
			(uint32_t)number_at(survey, raw, offset, 4), (struct sleeper){ 0 });
}

/* Only sched_switch has its size, and always names the current thread at that place. */
static void look_for_switch(struct survey *survey, const struct perf_attr *attr,
			    struct evidence *evidence, struct span raw)
{
	evidence->is_no_switch |=
		(raw.length != SWITCH_BYTES && raw.length != NARROW_SWITCH_BYTES) ||
		number_at(survey, raw, GUESS_TID_OFFSET, 4) !=
			number_at(survey, raw, GUESS_SUBJECT_OFFSET, 4);
	if (evidence->is_no_switch || evidence->samples < LEAST_AGREEING)
		return;
	survey->guess.switches = attr;
	survey->guess.long_size = raw.length == SWITCH_BYTES ? 8 : 4;
}

static void follow_switch(struct survey *survey, const struct perf_sample *sample)
{
	unsigned long_size = survey->guess.long_size;
	int64_t state = number_at(survey, sample->raw, GUESS_STATE_OFFSET, long_size);
	*sleeper_at(survey, sample->raw, GUESS_SUBJECT_OFFSET) =
		(struct sleeper){ .cpu = sample->cpu,
				  .is_asleep = state &
					       (TASK_SLEEPING | TASK_UNINTERRUPTIBLE | TASK_IDLE) };
	sleeper_at(survey, sample->raw, GUESS_NEXT_OFFSET + long_size)->is_asleep = false;
}

static void look_for_wake(struct survey *survey, struct evidence *evidence, struct span raw)
{
	bool is_old = raw.length == OLD_WAKE_BYTES;
	int64_t priority = number_at(survey, raw, PRIORITY_OFFSET, 4);
	int64_t target = number_at(survey, raw, TARGET_OFFSET + (is_old ? 4 : 0), 4);
	evidence->is_no_wake |= (is_old ? number_at(survey, raw, TARGET_OFFSET, 4) != 1
					: raw.length != WAKE_BYTES) ||
				number_at(survey, raw, GUESS_SUBJECT_OFFSET, 4) <= 0 ||
				priority < -1 || priority > LOWEST_PRIORITY || target < 0 ||
				target >= FORMAT_MAX_CPUS;
	if (evidence->is_no_wake)
		return;
	struct sleeper *sleeper = sleeper_at(survey, raw, GUESS_SUBJECT_OFFSET);
	if (!sleeper->is_asleep)
		return;
	evidence->on_sleepers++;
	evidence->first += !sleeper->is_woken;
	evidence->moved += target != sleeper->cpu;
	sleeper->is_woken = true;
}

static void examine(struct survey *survey)
{
	const struct perf_file *file = survey->file;
	SCOPED(perf_cursor_release) struct perf_cursor cursor;
	perf_cursor_start(&cursor, file);
	struct perf_record record;
	struct perf_sample sample;
	for (size_t seen = 0; seen < MOST_EXAMINED && perf_cursor_next(&cursor, &record);) {
		/* After a loss, what a thread last did is not known. */
		if (record.type == PERF_RECORD_LOST) {
			map_release(&survey->sleeper_by_tid);
			survey->sleepers.count = 0;
		}
		if (record.type != PERF_RECORD_SAMPLE ||
		    record.attr->type != PERF_TYPE_TRACEPOINT ||
		    !perf_sample_parse(file, &record, &sample))
			continue;
		seen++;
		struct evidence *evidence = &survey->evidence[record.attr - file->attrs.items];
		evidence->samples++;
		if (!survey->guess.switches)
			look_for_switch(survey, record.attr, evidence, sample.raw);
		if (record.attr == survey->guess.switches)
			follow_switch(survey, &sample);
		else
			look_for_wake(survey, evidence, sample.raw);
	}
}

static bool is_at_distance(const struct survey *survey, const struct perf_attr *attr, uint64_t ids)
{
	uint64_t switch_id = survey->guess.switches->config;
	return attr->config == switch_id + ids || attr->config == switch_id - ids;
}

/*
 * sched_waking is the first to name a sleeper, and sched_wakeup follows it. Where there is only
 * one of them, it is sched_wakeup if it knows of sleepers' new CPUs, or has that event's id.
 */
static void name_wakes(struct survey *survey)
{
	const struct perf_attr *attrs = survey->file->attrs.items;
	struct perf_guess *guess = &survey->guess;
	size_t count = survey->file->attrs.count;
	const struct evidence *leader = &(struct evidence){ 0 };
	for (size_t i = 0; i < count; i++) {
		if (!survey->evidence[i].is_no_wake && survey->evidence[i].first > leader->first) {
			leader = &survey->evidence[i];
			guess->waking = &attrs[i];
		}
	}
	for (size_t i = 0; i < count; i++) {
		const struct evidence *evidence = &survey->evidence[i];
		if (evidence == leader || evidence->is_no_wake || !evidence->samples)
			continue;
		if (2 * evidence->on_sleepers > leader->on_sleepers)
			guess->wakeup = &attrs[i];
		else if (!evidence->on_sleepers &&
			 is_at_distance(survey, &attrs[i], WAKEUP_NEW_DISTANCE))
			guess->wakeup_new = &attrs[i];
	}
	if (guess->waking && !guess->wakeup &&
	    (RATIO(leader->moved, leader->on_sleepers) > STRAY_SHARE ||
	     is_at_distance(survey, guess->waking, WAKEUP_DISTANCE)))
		guess->wakeup = TAKE(guess->waking);
}

struct perf_guess perf_guess_events(const struct perf_file *file)
{
	SCOPED(survey_release)
	struct survey survey = { .file = file,
				 .guess.long_size = 8,
				 .evidence = NEW_ARRAY(struct evidence, file->attrs.count) };
	examine(&survey);
	if (survey.guess.switches)
		name_wakes(&survey);
	return survey.guess;
}
