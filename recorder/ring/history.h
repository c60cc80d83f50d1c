/*
 * The flight recorder's past: a row of whole recordings in memory, each beginning where the one
 * before ends. Each has its own list of threads and mappings, so the oldest can simply be dropped.
 */
#pragma once

#include "recorder/volume.h"

typedef VECTOR(struct volume *) volume_vector;

struct history {
	uint64_t most_bytes;
	volume_vector volumes; /* Oldest first. */
};

void history_release(struct history *history);
/* Takes a finished volume. */
void history_add(struct history *history, struct volume *volume);
/* Appends the volumes that lead up to the present one without a gap, and then it. All are borrowed.
 */
void history_list(const struct history *history, struct volume *present, volume_vector *volumes);
/* Drops the oldest volumes until there is room for the present one as it now is. */
void history_make_room(struct history *history, const struct volume *present);
/* Whether the present volume has had its share, or can go no further. */
bool history_wants(const struct history *history, const struct volume *present);
uint64_t history_bytes(const struct history *history);
