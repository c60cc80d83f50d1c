#include "analyzer/graph/forest.h"

/* The integral at time t is size * t - bias. Unsigned wrap-around keeps differences exact. */
struct load {
	uint64_t size, bias;
};

struct node {
	struct node *child[2],
		*parent;     /* In the splay tree of its path; a top's parent is the path's. */
	struct load hanging; /* Itself and every subtree off its path. */
	struct load total;   /* The same over its splay subtree. */
};

struct forest {
	struct node *nodes;
};

struct forest *forest_new(size_t nodes)
{
	struct forest *forest = NEW(struct forest);
	forest->nodes = NEW_ARRAY(struct node, nodes);
	for (size_t i = 0; i < nodes; i++)
		forest->nodes[i].hanging.size = forest->nodes[i].total.size = 1;
	return forest;
}

void forest_free(struct forest *forest)
{
	if (forest)
		free(forest->nodes);
	free(forest);
}

static void add_total(struct load *sum, const struct node *node, uint64_t sign)
{
	if (!node)
		return;
	sum->size += sign * node->total.size;
	sum->bias += sign * node->total.bias;
}

static bool is_top(const struct node *node)
{
	return !node->parent || (node->parent->child[0] != node && node->parent->child[1] != node);
}

static void rotate_up(struct node *node)
{
	struct node *parent = node->parent, *grandparent = parent->parent;
	int side = parent->child[1] == node;
	if (!is_top(parent))
		grandparent->child[grandparent->child[1] == parent] = node;
	node->parent = grandparent;
	parent->child[side] = node->child[!side];
	if (parent->child[side])
		parent->child[side]->parent = parent;
	node->child[!side] = parent;
	parent->parent = node;

	node->total = parent->total;
	parent->total = parent->hanging;
	add_total(&parent->total, parent->child[0], 1);
	add_total(&parent->total, parent->child[1], 1);
}

static void splay(struct node *node)
{
	while (!is_top(node)) {
		struct node *parent = node->parent;
		if (!is_top(parent)) {
			bool in_line =
				(parent->child[1] == node) == (parent->parent->child[1] == parent);
			rotate_up(in_line ? parent : node);
		}
		rotate_up(node);
	}
}

/* Makes the path from the root end at node. Its whole subtree is then in node->hanging. */
static void expose(struct node *node)
{
	splay(node);
	add_total(&node->hanging, node->child[1], 1);
	node->child[1] = NULL;
	while (node->parent) {
		struct node *above = node->parent;
		splay(above);
		add_total(&above->hanging, above->child[1], 1);
		add_total(&above->hanging, node, -1);
		above->child[1] = node;
		rotate_up(node);
	}
}

/* From now on the exposed node counts size more threads, with no jump in its integral. */
static void grow(struct node *node, uint64_t size, int64_t now_ns)
{
	node->hanging.size += size;
	node->hanging.bias += size * now_ns;
	node->total.size += size;
	node->total.bias += size * now_ns;
}

bool forest_link(struct forest *forest, uint32_t child, uint32_t parent, int64_t now_ns)
{
	struct node *below = &forest->nodes[child], *above = &forest->nodes[parent];
	expose(below);
	expose(above);
	if (below->parent || below == above)
		return false;
	below->parent = above;
	grow(above, below->total.size, now_ns);
	return true;
}

void forest_cut(struct forest *forest, uint32_t child, uint32_t parent, int64_t now_ns)
{
	struct node *below = &forest->nodes[child], *above = &forest->nodes[parent];
	expose(above);
	splay(below);
	below->parent = NULL;
	grow(above, -below->total.size, now_ns);
}

uint64_t forest_integral(struct forest *forest, uint32_t node, int64_t now_ns)
{
	struct node *exposed = &forest->nodes[node];
	expose(exposed);
	return exposed->hanging.size * now_ns - exposed->hanging.bias;
}
