#include "analyzer/diagnose/ledger.h"

void ledger_init(struct ledger *ledger, const struct flows *flows, const struct flow *flow,
		 struct period period)
{
	*ledger = (struct ledger){
		.flows = flows,
		.flow = flow,
		.period = period,
		.span = period,
		.cpu_cursors = NEW_ARRAY(struct cursor, flows->graph->timeline->cpus.count),
	};
}

void ledger_release(struct ledger *ledger)
{
	VECTOR_EACH(account, &ledger->accounts) {
		tally_release(&account->activities);
		tally_release(&account->place_ns);
		tally_release(&account->place_count);
		tally_release(&account->ticks);
	}
	free(ledger->accounts.items);
	free(ledger->cpu_cursors);
	keys_release(&ledger->account_keys);
	keys_release(&ledger->posting_keys);
	free(ledger->postings.items);
	tally_release(&ledger->activities);
	route_release(&ledger->route);
}

uint32_t ledger_account(struct ledger *ledger, const struct item *item)
{
	struct key key = KEY(item->vertex, item->resource, item->on, item->site, item->caller,
			     item->is_interrupts, (uintptr_t)item->call, (uintptr_t)item->scope);
	return KEYED_ITEM(&ledger->account_keys, &ledger->accounts, key,
			  (struct account){ .item = *item }) -
	       ledger->accounts.items;
}

struct item item_within(const struct graph *graph, struct item item, const struct activity *wait)
{
	uint32_t site = wait->place.site;
	item.call = site == NO_INDEX ? NULL : graph->sightings->sites.items[site].call;
	item.caller = item.call ? wait->vertex : NO_INDEX;
	item.scope = item.call || item.resource >= RESOURCE_DISK ? wait->place.scope : NULL;
	item.site = item.resource == RESOURCE_TIMER ? site : NO_INDEX;
	return item;
}

static void spread_over_bins(struct ledger *ledger, struct account *account, int64_t time_ns)
{
	int64_t width_ns = period_ns(ledger->period) / LEDGER_BINS + 1,
		origin_ns = ledger->period.from_ns;
	int64_t end_ns = ledger->end_ns - origin_ns, start_ns = GREATER(end_ns - time_ns, 0);
	int64_t first = LESSER(start_ns / width_ns, LEDGER_BINS - 1);
	ledger->bin = first;
	ledger->bin_period =
		(struct period){ origin_ns + first * width_ns, origin_ns + (first + 1) * width_ns };
	for (int64_t bin = first; start_ns < end_ns && bin < LEDGER_BINS; bin++) {
		int64_t reach_ns = LESSER((bin + 1) * width_ns, end_ns);
		account->bins[bin] += reach_ns - start_ns;
		start_ns = reach_ns;
	}
}

static struct posting posting_for(struct ledger *ledger, struct item item,
				  const struct activity *within)
{
	if (within)
		item = item_within(ledger->flows->graph, item, within);
	return (struct posting){ ledger_account(ledger, &item), ledger->activity, within, 0, 0 };
}

struct account *ledger_charge(struct ledger *ledger, uint32_t vertex, enum resource resource,
			      uint32_t on, const struct activity *within, int64_t time_ns)
{
	struct key key =
		KEY(map_pair(vertex, on), map_pair(resource, ledger->activity), (uintptr_t)within);
	struct posting *posting =
		KEYED_ITEM(&ledger->posting_keys, &ledger->postings, key,
			   posting_for(ledger, item_of(vertex, resource, on), within));
	posting->time_ns += time_ns;
	posting->count++;
	struct account *account = &ledger->accounts.items[posting->account];
	if (ledger->end_ns <= ledger->bin_period.to_ns &&
	    ledger->end_ns - time_ns >= ledger->bin_period.from_ns)
		account->bins[ledger->bin] += time_ns;
	else
		spread_over_bins(ledger, account, time_ns);
	if (ledger->detail)
		route_add(&ledger->route, ledger->flows->graph, ledger->detail,
			  (struct stretch){ ledger->end_ns - time_ns, ledger->end_ns, vertex, on,
					    resource });
	ledger->end_ns -= time_ns;
	return account;
}

static void post(const struct posting *posting, struct account *account)
{
	account->time_ns += posting->time_ns;
	account->count += posting->count;
	tally_add(&account->activities, posting->activity, posting->time_ns);
	if (account->item.resource < RESOURCE_DISK)
		return;
	account->waited_ns += posting->time_ns;
	const struct placement *place = &posting->within->place;
	if (place->site == NO_INDEX)
		return;
	*(place->is_sampled ? &account->evidence.sampled_ns : &account->evidence.inferred_ns) +=
		posting->time_ns;
	tally_add(&account->place_ns, map_pair(place->site, place->stack), posting->time_ns);
	tally_add(&account->place_count, map_pair(place->site, place->stack),
		  (int64_t)posting->count);
}

void ledger_close(struct ledger *ledger)
{
	VECTOR_EACH(posting, &ledger->postings) {
		post(posting, &ledger->accounts.items[posting->account]);
		tally_add(&ledger->activities, posting->activity, posting->time_ns);
	}
}

static int64_t take(int64_t *amount, double fraction)
{
	int64_t taken = (int64_t)((double)*amount * fraction);
	*amount -= taken;
	return taken;
}

void ledger_transfer(struct ledger *ledger, uint32_t from, uint32_t to, double fraction)
{
	struct account *giver = &ledger->accounts.items[from], *taker = &ledger->accounts.items[to];
	taker->time_ns += take(&giver->time_ns, fraction);
	VECTOR_EACH(entry, &giver->activities.entries)
		tally_add(&taker->activities, entry->key, take(&entry->sum, fraction));
	for (size_t bin = 0; bin < LEDGER_BINS; bin++)
		taker->bins[bin] += take(&giver->bins[bin], fraction);
}
