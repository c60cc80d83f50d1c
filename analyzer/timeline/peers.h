/* The waits that other machines end: for naming those, and for joining their recordings. */
#pragma once

#include "analyzer/timeline/builder.h"

/* A packet wakes the receipt's thread now. The address may be NULL. */
void peers_note(struct builder *builder, const char *address, int32_t port, struct receipt receipt);
