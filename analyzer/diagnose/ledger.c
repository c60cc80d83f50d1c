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
	map_release(&ledger->account_by_key);
	tally_release(&ledger->activities);
}

uint32_t ledger_account(struct ledger *ledger, const struct item *item)
{
	uint64_t key =
		hash_mix(item->resource << 1 | item->is_interrupts, (uintptr_t)item->call << 8);
	key = hash_mix(key, (uintptr_t)item->scope);
	key = hash_mix(hash_mix(key, map_pair(item->vertex, item->on)),
		       map_pair(item->site, item->caller));
	return MAP_ITEM(&ledger->account_by_key, &ledger->accounts, key,
			(struct account){ .item = *item }) -
	       ledger->accounts.items;
}

static void add_to_bins(const struct ledger *ledger, struct account *account, int64_t time_ns)
{
	int64_t width_ns = period_ns(ledger->period) / LEDGER_BINS + 1;
	int64_t end_ns = ledger->end_ns - ledger->period.from_ns;
	int64_t start_ns = GREATER(end_ns - time_ns, 0);
	for (int64_t bin = start_ns / width_ns; start_ns < end_ns && bin < LEDGER_BINS; bin++) {
		int64_t reach_ns = LESSER((bin + 1) * width_ns, end_ns);
		account->bins[bin] += reach_ns - start_ns;
		start_ns = reach_ns;
	}
}

struct account *ledger_charge(struct ledger *ledger, const struct item *item, int64_t time_ns)
{
	uint32_t index = ledger_account(ledger, item);
	struct account *account = &ledger->accounts.items[index];
	account->time_ns += time_ns;
	account->count++;
	tally_add(&account->activities, ledger->activity, time_ns);
	add_to_bins(ledger, account, time_ns);
	ledger->end_ns -= time_ns;
	return account;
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
