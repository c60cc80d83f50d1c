/* Reads Node.js. Its worker threads need nothing more: every frame leads to its own heap. */
#include "recorder/runtimes/node/functions.h"
#include "recorder/runtimes/node/loaded.h"
#include "recorder/runtimes/node/naming.h"
#include "recorder/runtimes/node/pool.h"

struct node {
	struct functions functions;
	struct namer *namer;
	struct pool *pool;
};

static enum opening open_node(struct subject *subject, const struct image *found, void **state_out)
{
	AUTO(image_close) struct image *image = loaded_image(subject->pid, basename(found->path));
	if (!image)
		return OPEN_LATER;
	AUTO(free) struct node *node = NEW(struct node);
	enum opening opening = layout_read(subject, image, &node->functions.heap.layout);
	if (opening != OPENED)
		return opening;
	node->functions.heap.remote = subject->remote;
	node->functions.frames = subject->frames;
	node->namer = namer_new(&node->functions);
	node->pool = pool_new(&node->functions, libuv_find_queues(subject, image));
	*state_out = TAKE(node);
	return OPENED;
}

static void close_node(void *state)
{
	struct node *node = state;
	pool_free(node->pool);
	namer_free(node->namer);
	functions_release(&node->functions);
	free(node);
}

static void name_sample(void *state, const struct sample *sample, struct naming *naming)
{
	const struct node *node = state;
	namer_name(node->namer, sample, naming);
}

static void dump_pool(void *state, struct dump *dump)
{
	const struct node *node = state;
	pool_dump(node->pool, dump);
}

const struct runtime_reader node_reader = {
	.language = LANGUAGE_JAVASCRIPT,
	.library = "libnode.so*",
	.is_in = layout_is_in,
	.open = open_node,
	.close = close_node,
	.name_sample = name_sample,
	.dump = dump_pool,
};
