/* Sums by key, to find the heaviest. Zeroed, it is empty. */
#pragma once

#include "common/map.h"

struct tally_entry {
	uint64_t key;
	int64_t sum;
};

struct tally {
	struct map by_key;
	VECTOR(struct tally_entry) entries; /* In order of first sight, until sorted. */
	int64_t total;
};

void tally_add(struct tally *tally, uint64_t key, int64_t amount);
/* 0 for a key that is absent. */
int64_t tally_sum(const struct tally *tally, uint64_t key);
/* NULL if the tally is empty. Of equals, the first seen. */
const struct tally_entry *tally_heaviest(const struct tally *tally);
/* Heaviest first. The tally stays usable. */
void tally_sort(struct tally *tally);
void tally_release(struct tally *tally);
