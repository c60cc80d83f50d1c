/* Files each request under the place where it was taken. Private to this folder. */
#pragma once

#include "analyzer/timeline/builder.h"

/* Bytes that came to a server, and that nobody has read. */
struct unread {
	const char *path;
	int32_t port;
	int64_t arrived_ns;
};

typedef VECTOR(struct unread) unread_vector;

/* The index of the one at which the thread's program takes requests. path is a kept name. */
uint32_t endpoints_find(struct builder *builder, int32_t port, const char *path, uint32_t thread);
/* Returns the request's place among the endpoint's; NO_INDEX unless all of it was in sight. */
uint32_t endpoints_add(struct builder *builder, uint32_t endpoint, const struct request *request);
/* time_ns is 0 where the request's length says nothing of the server. */
void endpoints_leave_unmatched(struct endpoint *endpoint, int64_t time_ns);
/* Puts the calls in order, and counts what each has left unread since its last answer. */
void endpoints_finish(struct builder *builder, const unread_vector *unread);
