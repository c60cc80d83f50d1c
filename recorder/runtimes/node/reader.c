/* Reads Node.js. Its worker threads need nothing more: every frame leads to its own heap. */
#include "recorder/runtimes/node/functions.h"
#include "recorder/runtimes/node/naming.h"

struct node {
	struct functions functions;
	struct namer *namer;
};

static enum opening open_node(struct subject *subject, const struct image *image, void **state_out)
{
	AUTO(free) struct node *node = NEW(struct node);
	enum opening opening = layout_read(subject, image, &node->functions.heap.layout);
	if (opening != OPENED)
		return opening;
	node->functions.heap.remote = subject->remote;
	node->functions.frames = subject->frames;
	node->namer = namer_new(&node->functions);
	*state_out = TAKE(node);
	return OPENED;
}

static void close_node(void *state)
{
	struct node *node = state;
	namer_free(node->namer);
	functions_release(&node->functions);
	free(node);
}

static void name_sample(void *state, const struct sample *sample, struct naming *naming)
{
	const struct node *node = state;
	namer_name(node->namer, sample, naming);
}

const struct runtime_reader node_reader = {
	.language = LANGUAGE_JAVASCRIPT,
	.library = "libnode.so*",
	.is_in = layout_is_in,
	.open = open_node,
	.close = close_node,
	.name_sample = name_sample,
};
