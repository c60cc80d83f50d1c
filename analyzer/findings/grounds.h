/* What stands behind a cause: the cgroup, the limit or the connection. Private to this folder. */
#pragma once

#include "analyzer/findings/result.h"
#include "analyzer/graph/cgroup_limits.h"

#define CAUSE_IO_LIMIT "cgroup.io"
#define CAUSE_LOOKUP "net.name_lookup"

/* Whether a setting removes such waits. Accepts NULL. */
bool cause_has_setting(const char *cause);
/* The fix must have its cause, vertex, limit and place. */
void grounds_fill(const struct graph *graph, struct interval span, struct fix *fix);

struct io_limit grounds_io_limit(const struct graph *graph, struct interval span, uint32_t group,
				 const struct source *disk);
struct reclaims grounds_reclaims(const struct graph *graph, uint32_t group);
/* Of the requests that the limit's group gives its disk. */
double grounds_reread_share(const struct graph *graph, const struct limit *limit);
