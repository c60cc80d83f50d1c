/* A Perfetto track for each thread and disk in scope, with an arrow from each waker. */
#pragma once

#include "analyzer/findings/result.h"
#include "analyzer/report/perfetto_packets.h"

void perfetto_write_threads(struct packets *packets, const struct result *result);
