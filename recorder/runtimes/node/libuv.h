/* The work that waits for libuv's thread pool. All of a process's loops share that pool. */
#pragma once

#include "recorder/runtimes/reader.h"

enum {
	MOST_QUEUED = 256
};

/* The addresses of the lists' heads; 0 if they were not found. */
struct pool_queues {
	uint64_t work;
	uint64_t slow_io; /* Lookups of names, which may take only half of the threads. */
};

/* As in uv_req_type. */
enum request_type {
	REQUEST_FS = 6,
	REQUEST_WORK = 7,
	REQUEST_GETADDRINFO = 8,
	REQUEST_GETNAMEINFO = 9,
};

struct pool_request {
	uint64_t address, node; /* The node links it into a list. */
	uint64_t data;          /* Whatever its owner put there. */
	enum request_type type;
};

struct pool_requests {
	struct pool_request items[MOST_QUEUED];
	size_t count;
	bool is_partial;
};

/* The image is Node's, which may or may not have libuv linked in. */
struct pool_queues libuv_find_queues(const struct subject *subject, const struct image *image);
void libuv_list_queued(struct remote *remote, struct pool_queues queues,
		       struct pool_requests *requests);
/* For a request that was queued earlier. */
bool libuv_is_running(struct remote *remote, const struct pool_request *request);
