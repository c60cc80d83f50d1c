/* Files each request under the place where it was taken. Private to this folder. */
#pragma once

#include "analyzer/timeline/builder.h"

/* The index of the one at which the thread's program takes requests. path is a kept name. */
uint32_t endpoints_find(struct builder *builder, int32_t port, const char *path, uint32_t thread);
/* Returns the request's place among the endpoint's; NO_INDEX unless all of it was in sight. */
uint32_t endpoints_add(struct builder *builder, uint32_t endpoint, const struct request *request);
