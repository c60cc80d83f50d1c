/* Checks events against what holds in a whole trace. */
#pragma once

#include "analyzer/timeline/builder.h"

/* previous and next are the switch's threads. */
void checks_switch(struct builder *builder, const struct event *event, uint32_t previous,
		   uint32_t next);
/* Any other event, which current logged. */
void checks_event(struct builder *builder, const struct event *event, uint32_t current);
/* These two come before the thread's phase changes. */
void checks_waking(struct builder *builder, uint32_t thread);
void checks_arrival(struct builder *builder, uint32_t thread);
/* Sight is lost. */
void checks_forget(struct builder *builder);
/* Sets the timeline's trust. */
void checks_finish(struct builder *builder);
