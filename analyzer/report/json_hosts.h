/* Hosts, wires and unrecorded peers in JSON. */
#pragma once

#include "analyzer/report/json_values.h"
#include "analyzer/waits/waits.h"

/* The member "hosts". */
void json_write_hosts(const struct timeline *timeline, FILE *out);
/* Accepts NO_INDEX. */
json_t *json_of_host_name(const struct timeline *timeline, uint32_t host);
/* The members that a wire's vertex has beyond others. */
json_t *json_of_wire(const struct timeline *timeline, const struct wire *wire);
/* Accepts NULL. */
json_t *json_of_peer(const struct activity *wait);
/* Null if the clock is only assumed. */
json_t *json_of_clock_error(const struct clock *clock);
/* Null for NULL. */
json_t *json_of_far_end(const struct timeline *timeline, const struct far_end *far);
