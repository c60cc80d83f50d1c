/* Which cgroup each thread is in, and when a cgroup's CPU quota had run out. */
#pragma once

#include "analyzer/timeline/builder.h"

/* Takes EVENT_CGROUP and EVENT_THROTTLE. */
void cgroups_feed(struct builder *builder, const struct event *event);
void cgroups_join(struct builder *builder, uint32_t thread, int64_t cgroup_id);
