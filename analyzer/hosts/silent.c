/*
 * Hosts that hang or stall exchange too little to set their clocks by. Their waits last, though,
 * so it is enough to assume that their recordings began together.
 */
#include "analyzer/hosts/counterparts.h"
#include "analyzer/hosts/matches.h"
#include "common/parallel.h"
#include "common/units.h"

struct inquiry {
	struct matches *matches;
	struct samples_file **files; /* For each host; some are NULL. */
	uint32_t *parents;           /* Joins the islands, as a union-find array. */
};

static void inquiry_release(struct inquiry *inquiry)
{
	for (size_t host = 0; host < inquiry->matches->host_count; host++)
		samples_file_close(inquiry->files[host]);
	free(inquiry->files);
	free(inquiry->parents);
}

/* If a host is joined, it is read again, and any damage is reported then. */
static void read_file(void *context, size_t host)
{
	const struct inquiry *inquiry = context;
	const struct matches *matches = inquiry->matches;
	const struct roster_entry *entry = &matches->roster->hosts.items[host];
	if (!entry->has_sockets || !entry->is_recording)
		return;
	AUTO(input_close) struct input *input = NULL;
	error_free(input_open(entry->path, matches->salvage, &input)
			   ?: samples_file_open(input->facts.recording, matches->salvage,
						&inquiry->files[host]));
}

static bool are_apart(const struct inquiry *inquiry, uint32_t a, uint32_t b)
{
	return set_root(inquiry->parents, a) != set_root(inquiry->parents, b);
}

static void tie(struct inquiry *inquiry, uint32_t a, uint32_t b)
{
	struct traffic_pair pair = { .hosts = { LESSER(a, b), GREATER(a, b) } };
	for (int side = 0; side < 2; side++)
		bounds_add(&pair.bounds[side], 0, 0);
	VECTOR_PUSH(&inquiry->matches->assumed, pair);
	inquiry->parents[set_root(inquiry->parents, a)] = set_root(inquiry->parents, b);
}

static bool began_together(const struct matches *matches, uint32_t a, uint32_t b)
{
	const struct roster_entry *hosts = matches->roster->hosts.items;
	return hosts[a].batch && hosts[a].batch == hosts[b].batch;
}

/* A connection may last for days. If each saw other bytes on it, they recorded at other times. */
static bool may_overlap(const struct matches *matches, uint32_t a, uint32_t b)
{
	const struct traffic_pair *pair = matches_pair(matches, a, b);
	return began_together(matches, a, b) || (pair && pair->messages) ||
	       matches_are_strangers(matches, a, b);
}

static void tie_by_waits(struct inquiry *inquiry)
{
	const struct matches *matches = inquiry->matches;
	SCOPED(counterparts_release) struct counterparts all = { 0 };
	for (uint32_t host = 0; host < matches->host_count; host++)
		if (inquiry->files[host])
			counterparts_add(&all, host, inquiry->files[host], INT64_MAX);
	SCOPED(map_release) struct map tried = { 0 };
	for (uint32_t host = 0; host < matches->host_count; host++) {
		if (!inquiry->files[host])
			continue;
		VECTOR_EACH(own, &inquiry->files[host]->connections) {
			if (!own->tid)
				continue;
			struct counterpart far = counterparts_find(&all, host, own);
			if (!far.end || !are_apart(inquiry, host, far.host))
				continue;
			/* Where data backs up, one end reads bytes long after the other sent them.
			 */
			if (far.end->flags & CONNECTION_HAS_UNREAD ||
			    (map_add(&tried, map_pair(host, far.host)) &&
			     may_overlap(matches, host, far.host)))
				tie(inquiry, host, far.host);
		}
	}
}

/* Where traffic passed and could not be matched, the reason for that is the better answer. */
static void tie_batches(struct inquiry *inquiry)
{
	const struct matches *matches = inquiry->matches;
	const struct roster_entry *hosts = matches->roster->hosts.items;
	for (uint32_t a = 0; a < matches->host_count; a++)
		for (uint32_t b = a + 1; b < matches->host_count; b++)
			if (hosts[a].has_sockets && hosts[b].has_sockets &&
			    are_apart(inquiry, a, b) && began_together(matches, a, b) &&
			    matches_are_strangers(matches, a, b))
				tie(inquiry, a, b);
}

void matches_assume(struct matches *matches, bool is_last_resort)
{
	size_t count = matches->host_count;
	SCOPED(inquiry_release)
	struct inquiry inquiry = { matches, NEW_ARRAY(struct samples_file *, count),
				   NEW_ARRAY(uint32_t, count) };
	for (uint32_t host = 0; host < count; host++)
		inquiry.parents[host] = matches->hosts[host].island;
	parallel_for(count, read_file, &inquiry);
	tie_by_waits(&inquiry);
	if (is_last_resort)
		tie_batches(&inquiry);
	VECTOR_EACH(pair, &matches->pairs)
		pair->is_ignored = !are_apart(&inquiry, pair->hosts[0], pair->hosts[1]) &&
				   matches->hosts[pair->hosts[0]].island !=
					   matches->hosts[pair->hosts[1]].island;
}
