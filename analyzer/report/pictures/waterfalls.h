/* Chooses the requests that a page explains, when there are too many to explain all. */
#pragma once

#include "analyzer/findings/slowest.h"

/*
 * As many of the slow requests and stalled turns as there is room for: the slowest of each service,
 * the worst of each stall, and then the rest. The result must outlive the list.
 */
struct slowest *waterfalls_choose(const struct result *result);
