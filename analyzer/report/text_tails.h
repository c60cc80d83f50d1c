/* The part of the text report that is about slow requests and stalls. */
#pragma once

#include "analyzer/report/words/tails.h"

/* Its name and its latencies. */
void write_service_line(const struct service *service, FILE *out);
/* The news, with its first few causes; without news, the first service's latencies. */
void write_tail(const struct services *services, size_t most_causes, FILE *out);
/* What write_tail left out. */
void write_other_services(const struct services *services, size_t shown_causes, FILE *out);
