/* Finds the other end of each end, by the numbers alone. */
#include "analyzer/hosts/matches.h"

enum {
	/* So many connections have nearly the same numbers only if those are not random. */
	MOST_IN_CELL = 1024,
	/* In cells: as much as a send buffer holds. */
	MOST_IN_FLIGHT = 8,
};

struct entry {
	uint32_t host;
	uint32_t next; /* In its cell, or NO_INDEX. */
	struct end *end;
};

struct index {
	struct matches *matches;
	struct map cells, starts;
	VECTOR(struct entry) entries;
	struct keys tried;
	VECTOR(struct link) found;
};

static void index_release(struct index *index)
{
	map_release(&index->cells);
	map_release(&index->starts);
	free(index->entries.items);
	keys_release(&index->tried);
	free(index->found.items);
}

static void file_entry(struct index *index, struct map *map, uint64_t key, uint32_t host,
		       struct end *end)
{
	uint32_t *first = &map_claim(map, key, NO_INDEX)->value;
	VECTOR_PUSH(&index->entries, (struct entry){ host, *first, end });
	*first = index->entries.count - 1;
}

static void file_host(struct index *index, uint32_t host)
{
	struct ends *ends = &index->matches->hosts[host].ends;
	VECTOR_EACH(cell, &ends->cells)
		file_entry(index, &index->cells, map_pair(cell->sent, cell->received), host,
			   &ends->all.items[cell->end]);
	VECTOR_EACH(end, &ends->all)
		if (end->is_new)
			file_entry(index, &index->starts,
				   map_pair(end->sent.low, end->received.low), host, end);
}

static void try_link(struct index *index, struct entry a, struct entry b)
{
	if (a.host == b.host && a.end->socket == b.end->socket)
		return;
	if (!sequence_ranges_touch(a.end->sent, b.end->received) ||
	    !sequence_ranges_touch(b.end->sent, a.end->received))
		return;
	bool is_first = a.host != b.host ? a.host < b.host : a.end < b.end;
	struct link link = { 0 };
	link.sides[!is_first] = (struct link_side){ a.host, a.end, 0, NO_INDEX };
	link.sides[is_first] = (struct link_side){ b.host, b.end, 0, NO_INDEX };
	size_t before = keys_count(&index->tried);
	if (keys_number(&index->tried,
			KEY((uintptr_t)link.sides[0].end, (uintptr_t)link.sides[1].end)) < before)
		return;
	enum agreement agreement = link_agree(&link);
	if (agreement == AGREE_FULLY)
		VECTOR_PUSH(&index->found, link);
	else if (agreement == AGREE_ON_SEVERAL_LAPS && a.host != b.host)
		a.end->is_ambiguous = b.end->is_ambiguous = true;
}

static void try_all(struct index *index, struct entry own, uint32_t first, size_t most)
{
	for (uint32_t at = first; at != NO_INDEX && !own.end->is_ambiguous;
	     at = index->entries.items[at].next) {
		if (most--)
			try_link(index, own, index->entries.items[at]);
		else
			own.end->is_ambiguous = true;
	}
}

static bool is_bulk(struct sequence_range range)
{
	return range.high - range.low > 1 << CELL_BITS;
}

/* The other end has written at least what this received, and received at most what this wrote. */
static void search_around(struct index *index, struct entry own, const struct cell *cell)
{
	int reach = is_bulk(own.end->sent) && is_bulk(own.end->received) ? MOST_IN_FLIGHT : 1;
	for (int ahead = 0; ahead <= reach; ahead++)
		for (int behind = 0; behind <= reach; behind++) {
			uint64_t key = map_pair((cell->received + ahead) & CELL_MASK,
						(cell->sent - behind) & CELL_MASK);
			try_all(index, own, map_get(&index->cells, key), MOST_IN_CELL);
		}
}

/* Two ends that both saw the handshake must agree on it. Any other looks in the cells. */
static void search_host(struct index *index, uint32_t host)
{
	struct ends *ends = &index->matches->hosts[host].ends;
	VECTOR_EACH(end, &ends->all)
		if (end->is_new)
			try_all(index, (struct entry){ host, 0, end },
				map_get(&index->starts, map_pair(end->received.low, end->sent.low)),
				2);
	VECTOR_EACH(cell, &ends->cells)
		if (!ends->all.items[cell->end].is_new)
			search_around(index, (struct entry){ host, 0, &ends->all.items[cell->end] },
				      cell);
}

/* A recording of the same machine has the same sockets, with the same numbers. */
static void search_twin(struct index *index, uint32_t host)
{
	struct matched_host *own = &index->matches->hosts[host];
	for (size_t i = 0; i < own->ends.cells.count && own->twin == NO_INDEX; i++) {
		const struct cell *cell = &own->ends.cells.items[i];
		const struct end *end = &own->ends.all.items[cell->end];
		uint32_t at = map_get(&index->cells, map_pair(cell->sent, cell->received));
		for (size_t seen = 0; at != NO_INDEX && seen < MOST_IN_CELL; seen++) {
			const struct entry *other = &index->entries.items[at];
			if (other->host != host && other->end->socket == end->socket &&
			    other->end->is_server == end->is_server &&
			    sequence_ranges_touch(other->end->sent, end->sent) &&
			    sequence_ranges_touch(other->end->received, end->received))
				own->twin = other->host;
			at = other->next;
		}
	}
}

/* An end may have several links only with the ends of one socket. */
static void mark_rivals(struct index *index)
{
	VECTOR_EACH(link, &index->found) {
		for (int side = 0; side < 2; side++) {
			struct end *end = link->sides[side].end;
			if (end->first_link == NO_INDEX)
				end->first_link = link - index->found.items;
			const struct link *first = &index->found.items[end->first_link];
			const struct link_side *a = &link->sides[!side];
			const struct link_side *b = &first->sides[first->sides[0].end == end];
			end->is_ambiguous |= a->host != b->host || a->end->socket != b->end->socket;
		}
	}
	VECTOR_EACH(link, &index->found)
		link->sides[0].end->first_link = link->sides[1].end->first_link = NO_INDEX;
}

static void keep_link(struct matches *matches, struct map *pairs, struct link link)
{
	struct link_side *sides = link.sides;
	struct traffic_pair *pair =
		MAP_ITEM(pairs, &matches->pairs, map_pair(sides[0].host, sides[1].host),
			 (struct traffic_pair){ .hosts = { sides[0].host, sides[1].host } });
	link.pair = pair - matches->pairs.items;
	pair->connections +=
		sides[0].end->first_link == NO_INDEX && sides[1].end->first_link == NO_INDEX;
	VECTOR_PUSH(&pair->links, matches->links.count);
	for (int side = 0; side < 2; side++) {
		sides[side].next_link = sides[side].end->first_link;
		sides[side].end->first_link = matches->links.count;
	}
	VECTOR_PUSH(&matches->links, link);
}

static void keep_links(struct index *index)
{
	SCOPED(map_release) struct map pairs = { 0 };
	VECTOR_EACH(link, &index->found) {
		struct end *a = link->sides[0].end, *b = link->sides[1].end;
		if (link->sides[0].host == link->sides[1].host)
			a->is_local = b->is_local = true;
		else if (!a->is_ambiguous && !b->is_ambiguous)
			keep_link(index->matches, &pairs, *link);
	}
}

static void settle_host(struct matched_host *host)
{
	SCOPED(map_release) struct map locals = { 0 };
	VECTOR_EACH(end, &host->ends.all) {
		if (end->first_link == NO_INDEX)
			end_empty(end);
		if (end->is_local)
			continue;
		host->ambiguous += end->is_ambiguous;
		if (end->local != end->remote) {
			map_set(&host->routes, map_pair(end->local, end->remote), 0);
			(void)MAP_ITEM(&locals, &host->local_addresses, end->local, end->local);
		}
	}
}

void matches_link(struct matches *matches)
{
	SCOPED(index_release) struct index index = { .matches = matches };
	for (uint32_t host = 0; host < matches->host_count; host++)
		file_host(&index, host);
	for (uint32_t host = 0; host < matches->host_count; host++)
		search_host(&index, host);
	mark_rivals(&index);
	keep_links(&index);
	for (uint32_t host = 0; host < matches->host_count; host++) {
		search_twin(&index, host);
		settle_host(&matches->hosts[host]);
	}
}
