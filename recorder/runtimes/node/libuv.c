#include "recorder/runtimes/node/libuv.h"

#include "recorder/runtimes/node/loaded.h"

enum {
	SUBMIT_CODE_BYTES = 256,
	LEA_BYTES = 7,
	/* GCC puts three list nodes side by side: slow I/O, its stand-in in the queue, the queue.
	 */
	SLOW_IO_BEFORE_QUEUE = 32,
	REQUEST_TYPE = 8,
};

struct list_node {
	uint64_t next, previous;
};

/* libuv's struct uv__work. */
struct work {
	uint64_t run, done, loop;
	struct list_node node;
};

/* Where each type of request has its loop and its work. That is part of libuv's ABI. */
static const struct request_layout {
	enum request_type type;
	uint64_t loop, work;
} request_layouts[] = {
	{ REQUEST_WORK, 64, 88 },
	{ REQUEST_GETADDRINFO, 64, 72 },
	{ REQUEST_GETNAMEINFO, 64, 72 },
	{ REQUEST_FS, 72, 336 },
};

/* Static variables of other files may have the same names, but they are not close together. */
static void take_queue(void *context, const char *name, uint64_t address, uint64_t size)
{
	struct pool_queues *queues = context;
	if (strcmp(name, "wq") == 0 && size == sizeof(struct list_node) &&
	    address - queues->slow_io + REMOTE_BLOCK_BYTES < 2 * (uint64_t)REMOTE_BLOCK_BYTES)
		queues->work = address;
}

/* What the x86-64 instruction at that offset refers to, if it has the opcode and is relative. */
static uint64_t relative_operand(const uint8_t *code, uint64_t address, size_t at, uint8_t opcode)
{
	if ((code[at] & 0xfb) != 0x48 || code[at + 1] != opcode || (code[at + 2] & 0xc7) != 0x05)
		return 0;
	int32_t distance;
	memcpy(&distance, code + at + 3, sizeof(distance));
	return address + at + LEA_BYTES + distance;
}

/* Appending to a list takes the address of its head, and stores to the head's second word. */
static uint64_t queue_in_code(const struct image *image)
{
	uint64_t address = image_symbol(image, "uv_queue_work");
	uint8_t code[SUBMIT_CODE_BYTES];
	if (!address || !image_read(image, address, code, sizeof(code)))
		return 0;
	for (size_t lea = 0; lea + LEA_BYTES <= sizeof(code); lea++) {
		uint64_t head = relative_operand(code, address, lea, 0x8d);
		for (size_t store = 0; head && store + LEA_BYTES <= sizeof(code); store++)
			if (relative_operand(code, address, store, 0x89) ==
			    head + offsetof(struct list_node, previous))
				return head;
	}
	return 0;
}

static struct pool_queues queues_in(const struct image *image)
{
	struct pool_queues queues = { .slow_io = image_symbol(image, "slow_io_pending_wq") };
	if (queues.slow_io) {
		image_visit_symbols(image, "wq", take_queue, &queues);
		return queues;
	}
	uint64_t work = queue_in_code(image);
	return (struct pool_queues){ work, work ? work - SLOW_IO_BEFORE_QUEUE : 0 };
}

struct pool_queues libuv_find_queues(const struct subject *subject, const struct image *image)
{
	AUTO(image_close) struct image *library = loaded_image(subject->pid, "libuv.so");
	return queues_in(library ?: image);
}

static bool read_request(struct remote *remote, uint64_t node, struct work *work,
			 struct pool_request *request_out)
{
	uint64_t address = node - offsetof(struct work, node);
	if (!remote_read(remote, address, work, sizeof(*work)) || !work->run || !work->loop)
		return false;
	ARRAY_EACH(layout, request_layouts) {
		uint64_t request = address - layout->work;
		if (remote_number(remote, request + REQUEST_TYPE, sizeof(int)) == layout->type &&
		    remote_word(remote, request + layout->loop) == work->loop) {
			*request_out =
				(struct pool_request){ request, node, remote_word(remote, request),
						       layout->type };
			return true;
		}
	}
	return false;
}

/* From the back, since the threads take work from the front meanwhile. */
static void list_queue(struct remote *remote, uint64_t head, struct pool_requests *requests)
{
	uint64_t node = head ? remote_word(remote, head + offsetof(struct list_node, previous)) : 0;
	for (int step = 0; node && node != head; step++) {
		if (step == 2 * MOST_QUEUED || requests->count == MOST_QUEUED) {
			requests->is_partial = true;
			return;
		}
		struct list_node links;
		struct work work;
		if (!remote_read(remote, node, &links, sizeof(links)) || links.previous == node)
			return;
		/* A node that is no request stands in for the slow I/O. */
		if (read_request(remote, node, &work, &requests->items[requests->count]))
			requests->count++;
		else if (node - head + REMOTE_BLOCK_BYTES >= 2 * (uint64_t)REMOTE_BLOCK_BYTES)
			return;
		node = links.previous;
	}
}

void libuv_list_queued(struct remote *remote, struct pool_queues queues,
		       struct pool_requests *requests)
{
	requests->count = 0;
	requests->is_partial = false;
	list_queue(remote, queues.work, requests);
	list_queue(remote, queues.slow_io, requests);
}

/* A thread links the work that it takes to itself, and clears its function when it is done. */
bool libuv_is_running(struct remote *remote, const struct pool_request *request)
{
	struct work work;
	struct pool_request now;
	return read_request(remote, request->node, &work, &now) &&
	       now.address == request->address && now.data == request->data &&
	       work.node.next == request->node;
}
