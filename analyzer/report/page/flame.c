#include "analyzer/report/pictures/flame.h"

#include "analyzer/report/page/data.h"

enum {
	MOST_FLAME_NODES = 4000
};

json_t *page_flame(struct tables *tables, const struct result *result, enum profile_kind kind)
{
	SCOPED(flame_release) struct flame flame = flame_make(result, kind);
	int64_t cutoff_ns = flame_cutoff_ns(&flame, MOST_FLAME_NODES);
	AUTO(free) uint32_t *kept_as = NEW_ARRAY(uint32_t, flame.nodes.count);
	json_t *nodes = json_array();
	VECTOR_EACH(node, &flame.nodes) {
		if (node->total_ns <= cutoff_ns)
			continue;
		kept_as[node - flame.nodes.items] = json_array_size(nodes);
		json_array_append_new(
			nodes,
			json_pack("[iiiI]",
				  node->parent == NO_INDEX ? -1 : (int)kept_as[node->parent],
				  tables_words(tables,
					       text_copy(flame.names.texts.items[node->name])),
				  node->kind, WIDE(node->total_ns)));
	}
	return json_pack("{so sI}", "nodes", nodes, "cutoff", WIDE(cutoff_ns));
}
