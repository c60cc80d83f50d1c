/* Which thread a wait at a futex is for, as far as the C library has written that down. */
#pragma once

#include "recorder/sampler/sample.h"

/* For a polled sample in the call futex. */
struct blocker futex_blocker(const struct sample *sample);
