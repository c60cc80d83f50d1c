/* Services, their slow requests and stalls, as JSON. */
#pragma once

#include "analyzer/findings/services.h"
#include "analyzer/report/json_findings.h"

/* Its name, address, counts and latencies. */
json_t *json_of_service_figures(const struct service *service);
/* A limit of a request, which has no gain. */
json_t *json_of_step(const struct graph *graph, const struct limit *limit,
		     const struct waiting *waiting);
/* Writes "services" and "stalls" into an object that already has a member. */
void json_write_services(const struct result *result, FILE *out);
