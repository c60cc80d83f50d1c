/* Lists the jobs of a full thread pool, each with the function that waits for it. */
#pragma once

#include "recorder/runtimes/node/functions.h"
#include "recorder/runtimes/node/libuv.h"

struct pool *pool_new(struct functions *functions, struct pool_queues queues);
void pool_free(struct pool *pool);
void pool_dump(struct pool *pool, struct dump *dump);
