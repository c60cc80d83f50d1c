/* What the page's script is given. page/data.js describes its shape. */
#pragma once

#include "analyzer/report/formats.h"
#include "analyzer/report/json_values.h"
#include "analyzer/report/pictures/drawing.h"

/* As a sentence, and frees the text. */
json_t *page_words(char *text);
json_t *page_services(const struct services *services);
json_t *page_findings(const struct result *result);
json_t *page_causes(const struct latency *latency);
json_t *page_graph(const struct drawing *drawing);
json_t *page_chart(const struct drawing *drawing);
json_t *page_flame(const struct result *result, enum profile_kind kind);

/* Made printable, and cut so that no name can swell the page. NULL gives null. */
json_t *page_name(const char *text);
json_t *page_sentence(const char *text);
