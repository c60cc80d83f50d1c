/* Follows block requests, to learn who owns them and how busy each disk is. */
#pragma once

#include "analyzer/timeline/builder.h"

struct disks;

struct disks *disks_new(struct builder *builder);
void disks_free(struct disks *disks);
/* Takes any disk event, and returns the disk as an actor. thread is NO_INDEX in an interrupt. */
uint32_t disks_feed(struct disks *disks, const struct event *event, uint32_t thread);
/* Sight is lost, or the recording ends: drops the requests in flight. */
void disks_forget(struct disks *disks);
/* Works out each disk's busy time. */
void disks_finish(struct disks *disks);
