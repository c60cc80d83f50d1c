/* Who has the lock that a thread waits for. */
#pragma once

#include "recorder/runtimes/hotspot/threads.h"

/* The tid of the owner of a monitor or of a java.util.concurrent lock, or 0. */
int32_t holder_for(struct java_threads *threads, uint64_t waiter);
