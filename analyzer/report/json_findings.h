/* The findings of a report, as JSON. */
#pragma once

#include "analyzer/findings/result.h"
#include "analyzer/report/json_values.h"
#include "analyzer/report/words/words.h"

/* A vertex's id, or null for NO_INDEX. */
json_t *json_of_vertex_id(uint32_t vertex);
json_t *json_of_tasks(const struct tasks *tasks);
/* null if it has no frames. */
json_t *json_of_location(const struct location *where);
json_t *json_of_frame(const struct frame *frame);
json_t *json_of_edge(const struct edge *edge);
json_t *json_of_edge_part(const struct graph *graph, const struct edge_part *part);
/* Adds the members of a location to the object, and returns that. */
json_t *json_with_location(json_t *object, const struct location *where);
json_t *json_of_limit(const struct graph *graph, const struct limit *limit);
json_t *json_of_finding(const struct result *result, const struct finding *finding);
