/*
 * The libelf.a of elfutils 0.192 calls these two, and lacks them. They tend the tree of
 * elf_getdata_rawchunk, which starts zeroed and stays empty: a caller of that would not link.
 */

void eu_search_tree_init(void *tree);
void eu_search_tree_fini(void *tree, void (*free_node)(void *));

__attribute__((weak)) void eu_search_tree_init(void *tree)
{
	(void)tree;
}

__attribute__((weak)) void eu_search_tree_fini(void *tree, void (*free_node)(void *))
{
	(void)tree;
	(void)free_node;
}
