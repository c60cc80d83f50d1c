/* Which life a tid stands for, what it is called, and which process it belongs to. */
#pragma once

#include "analyzer/timeline/builder.h"

/* The live thread with this tid, made on first sight. Tid 0 gives IDLE_THREAD. name may be empty.
 */
uint32_t identity_find(struct builder *builder, int64_t tid, struct span name);
/* The thread that was on the CPU when the event was logged. NO_INDEX if the event does not say. */
uint32_t identity_current(struct builder *builder, const struct event *event, int64_t tid,
			  struct span name);
void identity_birth(struct builder *builder, const struct event *event, uint32_t creator);
void identity_exec(struct builder *builder, const struct event *event);
void identity_describe(struct builder *builder, const struct event *event);
void identity_death(struct builder *builder, uint32_t thread);
/* Takes in the threads that /proc listed when tracing came on. */
void identity_list(struct builder *builder, const struct recorded_stretch *stretch);
/* Ends every life that is still open. */
void identity_finish(struct builder *builder);
