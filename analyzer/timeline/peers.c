#include "analyzer/timeline/peers.h"

void peers_note(struct builder *builder, const char *address, int32_t port, struct receipt receipt)
{
	struct timeline *timeline = builder->timeline;
	const struct progress *progress = builder_progress(builder, receipt.thread);
	if (!builder_in_window(builder))
		return;
	receipt.woken_ns = builder->now_ns;
	receipt.peer = NO_INDEX;
	if (address) {
		uint32_t spot = progress->wait_facts.spot_ordinal - 1;
		struct peer *peer = KEYED_ITEM(&builder->peer_keys, &timeline->peers,
					       KEY(map_pair(spot, port), (uintptr_t)address),
					       (struct peer){ spot, address, .port = port });
		peer->wait_ns += builder_clip(builder, progress->since_ns, builder->now_ns);
		receipt.peer = peer - timeline->peers.items;
	}
	if (builder->options->host)
		VECTOR_PUSH(&timeline->receipts, receipt);
}
