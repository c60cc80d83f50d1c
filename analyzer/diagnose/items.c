#include "analyzer/diagnose/items.h"

#include <math.h>
#include <string.h>

#include "analyzer/diagnose/hot.h"
#include "analyzer/diagnose/location.h"
#include "common/units.h"

#define LEAST_SHARE 0.01
/* A call that only now and then touches the disk, such as a buffered write, is CPU work. */
#define LEAST_DEVICE_SHARE 0.2

static bool is_part_of_call(const struct account *account, const struct item *call)
{
	return account->item.call == call->call && account->item.caller == call->caller &&
	       account->item.scope == call->scope && account->item.resource < RESOURCE_DISK;
}

/* Counts the samples taken inside the call, and drops a fraction of them. */
static int64_t ticks_in_call(struct stacks *stacks, struct tally *ticks, const char *call,
			     double drop)
{
	int64_t count = 0;
	VECTOR_EACH(entry, &ticks->entries) {
		if (stacks_call(stacks, entry->key) != call)
			continue;
		int64_t dropped = llround(drop * (double)entry->sum);
		count += entry->sum;
		entry->sum -= dropped;
		ticks->total -= dropped;
	}
	return count;
}

/* One call may wait for several disks, or in several scopes. Earlier accounts have had their part.
 */
static double part_of_call_left(const struct ledger *ledger, uint32_t index)
{
	const struct account *own = &ledger->accounts.items[index];
	int64_t left_ns = 0;
	VECTOR_EACH(account, &ledger->accounts)
		if (account >= own && account->item.resource == RESOURCE_DISK &&
		    account->item.vertex == own->item.vertex &&
		    account->item.call == own->item.call)
			left_ns += account->waited_ns;
	return RATIO(own->waited_ns, left_ns);
}

/* The disk is only part of an fdatasync: the rest is the kernel's work, and waking up. */
static void absorb_call(struct ledger *ledger, uint32_t index)
{
	struct stacks *stacks = ledger->flows->graph->sightings->samples->stacks;
	struct item call = ledger->accounts.items[index].item;
	struct item running = item_of(call.vertex, RESOURCE_CPU, NO_INDEX);
	uint32_t own = ledger_account(ledger, &running);
	struct account *accounts = ledger->accounts.items;
	struct tally *ticks = &accounts[own].ticks;
	double part = part_of_call_left(ledger, index);
	double inside = part * RATIO(ticks_in_call(stacks, ticks, call.call, 0), ticks->total);
	double whole_ns = inside * (double)accounts[own].time_ns + (double)accounts[index].time_ns;
	VECTOR_EACH(account, &ledger->accounts)
		whole_ns += is_part_of_call(account, &call) ? (double)account->time_ns : 0;
	if (RATIO(accounts[index].time_ns, whole_ns) < LEAST_DEVICE_SHARE)
		return;
	ticks_in_call(stacks, ticks, call.call, part);
	ledger_transfer(ledger, own, index, inside);
	for (uint32_t i = 0; i < ledger->accounts.count; i++)
		if (is_part_of_call(&accounts[i], &call))
			ledger_transfer(ledger, i, index, 1);
}

static void release_from_call(struct ledger *ledger, uint32_t index)
{
	struct item item = ledger->accounts.items[index].item;
	struct item plain = item_of(item.vertex, item.resource, item.on);
	uint32_t to = ledger_account(ledger, &plain);
	const struct account *from = &ledger->accounts.items[index];
	ledger->accounts.items[to].count += from->count;
	VECTOR_EACH(entry, &from->ticks.entries)
		tally_add(&ledger->accounts.items[to].ticks, entry->key, entry->sum);
	ledger_transfer(ledger, index, to, 1);
}

/* Interrupts are too short and many to follow on the path, so each group gives up its average. */
static void set_interrupts_apart(struct ledger *ledger, uint32_t index)
{
	struct item item = ledger->accounts.items[index].item;
	const struct vertex *group = graph_vertex(ledger->flows->graph, item.vertex);
	if (item.resource != RESOURCE_CPU || item.call || !group->interrupt_ns)
		return;
	item.is_interrupts = true;
	ledger_transfer(ledger, index, ledger_account(ledger, &item),
			LESSER(RATIO(group->interrupt_ns, group->running_ns), 1));
}

static int longest_first(const void *left, const void *right)
{
	const struct account *a = left, *b = right;
	return COMPARE(b->time_ns, a->time_ns)
		       ?: COMPARE(a->item.vertex, b->item.vertex)
		       ?: COMPARE(a->item.resource, b->item.resource) ?: COMPARE(a->item.on, b->item.on);
}

static uint64_t device_key(const struct account *account)
{
	return account->item.resource == RESOURCE_DISK
		       ? map_pair(account->item.vertex, account->item.on)
		       : UINT64_MAX;
}

/* A disk's time is divided by call and the CPU's is not, so the disk competes with its sum. */
static void promote_split_disk(struct ledger *ledger)
{
	struct account *accounts = ledger->accounts.items;
	SCOPED(tally_release) struct tally sums = { 0 };
	VECTOR_EACH(account, &ledger->accounts)
		if (account->item.resource == RESOURCE_DISK)
			tally_add(&sums, device_key(account), account->time_ns);
	const struct tally_entry *most = tally_heaviest(&sums);
	if (!most || most->sum <= accounts[0].time_ns)
		return;
	size_t index = 0;
	while (device_key(&accounts[index]) != most->key)
		index++;
	if (RATIO(accounts[index].time_ns, items_total_ns(ledger)) < LEAST_SHARE)
		return;
	struct account promoted = accounts[index];
	memmove(accounts + 1, accounts, index * sizeof(promoted));
	accounts[0] = promoted;
}

void items_settle(struct ledger *ledger)
{
	ledger_close(ledger);
	uint32_t charged = ledger->accounts.count;
	for (uint32_t i = 0; i < charged; i++)
		set_interrupts_apart(ledger, i);
	for (uint32_t i = 0; i < charged; i++)
		if (ledger->accounts.items[i].item.resource == RESOURCE_DISK &&
		    ledger->accounts.items[i].item.call)
			absorb_call(ledger, i);
	for (uint32_t i = 0; i < charged; i++) {
		const struct account *account = &ledger->accounts.items[i];
		if (account->item.call && account->item.resource < RESOURCE_DISK &&
		    account->time_ns)
			release_from_call(ledger, i);
	}
	keys_release(&ledger->account_keys);
	VECTOR_SORT(&ledger->accounts, longest_first);
	promote_split_disk(ledger);
}

/* One call may block at several places in the kernel, but seldom twice at the same one. */
static uint64_t count_operations(const struct account *account)
{
	SCOPED(tally_release) struct tally by_site = { 0 };
	VECTOR_EACH(place, &account->place_count.entries) {
		uint64_t site = place->key >> 32;
		tally_add(&by_site, site, GREATER(place->sum - tally_sum(&by_site, site), 0));
	}
	return account->count - account->place_count.total + by_site.total;
}

static struct limit limit_of(const struct graph *graph, const struct account *account)
{
	const struct item *item = &account->item;
	struct limit limit = { .vertex = item->vertex,
			       .resource = item->resource,
			       .on = item->on,
			       .is_interrupts = item->is_interrupts,
			       .scope = item->scope,
			       .time_ns = account->time_ns,
			       .waited_ns = account->waited_ns,
			       .count = count_operations(account),
			       .evidence = account->evidence,
			       .prediction = NO_PREDICTION };
	const struct tally_entry *place = tally_heaviest(&account->place_ns);
	if (place)
		limit.where = location_of(graph, &graph->sightings->sites.items[place->key >> 32],
					  (uint32_t)place->key);
	else
		hot_describe(graph, &account->ticks, &limit);
	return limit;
}

int64_t items_total_ns(const struct ledger *ledger)
{
	int64_t total_ns = 0;
	VECTOR_EACH(account, &ledger->accounts)
		total_ns += account->time_ns;
	return total_ns;
}

void items_list(const struct ledger *ledger, limit_vector *limits)
{
	int64_t path_ns = items_total_ns(ledger);
	VECTOR_EACH(account, &ledger->accounts) {
		double share = RATIO(account->time_ns, path_ns);
		if (share < LEAST_SHARE && limits->count)
			break;
		VECTOR_PUSH(limits, limit_of(ledger->flows->graph, account));
		VECTOR_LAST(limits)->share = share;
	}
}
