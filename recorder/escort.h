/*
 * Keeps a crowd of runnable threads from starving the drains. It has the high priority that they
 * do without, and runs too briefly for the scheduler to make room for it.
 */
#pragma once

#include "recorder/drain.h"

struct escort;

/* The drains must outlive it. */
struct error *escort_start(const drain_vector *drains, struct escort **escort_out) MUST_CHECK;
/* Accepts NULL. */
void escort_stop(struct escort *escort);
