/* What the page's script is given. page/data.js describes its shape. */
#pragma once

#include "analyzer/report/formats.h"
#include "analyzer/report/json_values.h"
#include "analyzer/report/page/tables.h"
#include "analyzer/report/pictures/chart.h"
#include "analyzer/report/pictures/landmarks.h"

json_t *page_findings(struct tables *tables, const struct result *result);
json_t *page_evidence(struct tables *tables, const struct result *result,
		      const struct finding *finding);
json_t *page_causes(const struct latency *latency);
json_t *page_services(struct tables *tables, const struct slowest *slowest);
json_t *page_requests(struct tables *tables, const struct slowest *slowest);
json_t *page_graph(struct tables *tables, const struct drawing *drawing);
json_t *page_chart(struct tables *tables, const struct drawing *drawing,
		   const struct slowest *slowest);
/* The single waits, around the landmarks. */
json_t *page_detail(struct tables *tables, const struct result *result, const struct chart *chart,
		    const landmark_vector *landmarks);
json_t *page_flame(struct tables *tables, const struct result *result, enum profile_kind kind);

json_t *page_sentences(const sentence_vector *sentences, size_t first, size_t end);
/* Its name, with its host if there are several, and its id. */
json_t *page_actor(struct tables *tables, const struct timeline *timeline, uint32_t actor);

/* json_pack takes no narrower and no other integer for an "I". */
#define WIDE(number) ((json_int_t)(number))

static inline void page_add_number(json_t *list, int64_t number)
{
	json_array_append_new(list, json_integer(number));
}
