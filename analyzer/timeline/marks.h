/* Takes in what programs say through whywait.h. */
#pragma once

#include "analyzer/timeline/builder.h"

struct marks;

struct marks *marks_new(struct builder *builder);
void marks_free(struct marks *marks);

void marks_feed(struct marks *marks, const struct event *event);
/* Sight is lost, or the recording ends: closes the spins and scopes that are open. */
void marks_forget(struct marks *marks, int64_t time_ns);
