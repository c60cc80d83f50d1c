#include "recorder/sampler/pace.h"

#include "common/units.h"

#define WINDOW_NS (100 * MILLISECOND)

enum {
	STEADY_SAMPLES_A_SECOND = 200,
	FULL_CREDIT = 2000,
	/* The credit is for sampling every wait. Where that is out of the question, it is not
	 * spent. */
	MOST_SWITCHES_ON_CREDIT = 4000,
	CREDIT_LASTS_SECONDS = 2,
	/* So many samples end a window early: a burst has begun. */
	BURST_SAMPLES = 128,
	/* A period below this may be the very length of the program's cycle. */
	SHORT_PERIOD = 30,
};

struct pace pace_start(int64_t now_ns)
{
	return (struct pace){ .period = 1, .credit = FULL_CREDIT, .window_start_ns = now_ns };
}

static bool has_odd_factor(uint64_t number)
{
	for (uint64_t factor = 3; factor * factor <= number; factor += 2)
		if (number % factor == 0)
			return true;
	return false;
}

uint64_t period_at_least(uint64_t least)
{
	uint64_t period = least | 1;
	while (has_odd_factor(period))
		period += 2;
	return period;
}

static uint64_t next_period(uint64_t period, uint64_t wanted)
{
	if (wanted == 1)
		return 1;
	if (wanted < SHORT_PERIOD) {
		uint64_t next = period_at_least(wanted);
		return next == period ? period_at_least(next + 1) : next;
	}
	/* Each change interrupts every CPU, so a small one is not worth making. */
	bool is_close = 4 * wanted > 3 * period && 4 * wanted < 5 * period;
	return is_close ? period : period_at_least(wanted);
}

bool pace_update(struct pace *pace, int64_t now_ns)
{
	int64_t length_ns = now_ns - pace->window_start_ns;
	if (length_ns <= 0 || (length_ns < WINDOW_NS && pace->samples < BURST_SAMPLES))
		return false;
	double seconds = to_seconds(length_ns), samples = (double)pace->samples;
	double credit = pace->credit + seconds * STEADY_SAMPLES_A_SECOND - samples;
	pace->credit = GREATER(LESSER(credit, FULL_CREDIT), 0);
	pace->switch_rate = samples * (double)pace->period / seconds;
	double allowed = STEADY_SAMPLES_A_SECOND;
	if (pace->switch_rate < MOST_SWITCHES_ON_CREDIT)
		allowed += pace->credit / CREDIT_LASTS_SECONDS;
	pace->period = next_period(pace->period, (uint64_t)(pace->switch_rate / allowed) + 1);
	pace->window_start_ns = now_ns;
	pace->samples = 0;
	return true;
}
