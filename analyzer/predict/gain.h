/* Predicts what easing an item is worth. */
#pragma once

#include "analyzer/predict/replay.h"
#include "analyzer/predict/what_if.h"

/* Why there is no prediction. */
enum withheld {
	WITHHELD_NOT,
	WITHHELD_PACED,
	WITHHELD_UNDECIDED,
	WITHHELD_OUTSIDE,
	WITHHELD_LOST,
	WITHHELD_BUSY_PARTNER,
	WITHHELD_UNEXPLAINED,
	WITHHELD_POLLING,
	WITHHELD_NEVER_STEADY,
	WITHHELD_LATENCY,
	WITHHELD_MINOR,
	WITHHELD_DISK_SPEED,
	WITHHELD_OTHER_FLOW,
	WITHHELD_BATCHING,
};

struct prediction {
	enum withheld withheld;
	double gain, phase_gain; /* Throughput ratios: over the whole run, and within the phase. */
	bool is_cut_short;       /* The wall comes well before the change is used up. */
	uint32_t wall; /* The group that limits it afterwards; NO_INDEX for the CPUs, or unknown. */
	enum resource wall_resource;
};

enum {
	MOST_HALVED = MOST_SCENARIOS - 1
};

struct gains {
	struct prediction halved[MOST_HALVED]; /* For the leading items. */
	double threads_in[MOST_HALVED];        /* How many are in each, on the path or off it. */
	struct prediction asked;
};

void gains_predict(struct path *path, const change_vector *changes, struct gains *gains_out);
/* The throughput ratio for saving this share of the time. */
double gain_of_saving(double saving);
