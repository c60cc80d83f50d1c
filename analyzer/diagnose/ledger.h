/* Adds up a critical path by item. */
#pragma once

#include "analyzer/diagnose/flows.h"
#include "analyzer/diagnose/period.h"
#include "analyzer/diagnose/result.h"

enum {
	LEDGER_BINS = 100
};

/* What tells one item from another. */
struct item {
	uint32_t vertex;
	enum resource resource;
	uint32_t on;
	uint32_t site;    /* Two sleeps are two things to mend. Otherwise NO_INDEX. */
	const char *call; /* One call to one device is one thing, whoever makes it. */
	uint32_t caller;  /* The group that made the call. */
	bool is_interrupts;
	const char *scope; /* Only waits, and the calls around them, go by scope. */
};

struct account {
	struct item item;
	int64_t time_ns, waited_ns;
	uint64_t count;
	struct evidence evidence;
	struct tally activities;            /* Nanoseconds by kind of activity. */
	struct tally place_ns, place_count; /* By site and stack. */
	struct tally ticks;                 /* CPU samples by stack. */
	int64_t bins[LEDGER_BINS];          /* Nanoseconds in each equal part of the period. */
};

/* Charges that are alike in every way. They reach their account when the ledger is closed. */
struct posting {
	uint32_t account, activity;
	const struct activity *within;
	int64_t time_ns;
	uint64_t count;
};

struct ledger {
	const struct flows *flows;
	const struct flow *flow;
	struct period period; /* Where to look. */
	struct period span;   /* What the path covers of that. */
	VECTOR(struct account) accounts;
	VECTOR(struct posting) postings;
	struct keys account_keys, posting_keys;
	struct tally activities;
	struct cursor *cpu_cursors;
	enum route_detail detail;
	struct route route;

	/* What the next charges are for, and when they end. */
	uint32_t activity;
	int64_t end_ns;
	size_t bin; /* That of the latest charge, and its bounds. */
	struct period bin_period;
};

void ledger_init(struct ledger *ledger, const struct flows *flows, const struct flow *flow,
		 struct period period);
void ledger_release(struct ledger *ledger);

/* Makes the account if need be, which moves the others. Returns its index. */
uint32_t ledger_account(struct ledger *ledger, const struct item *item);
/* within is the wait whose call the time is in, or NULL. */
struct account *ledger_charge(struct ledger *ledger, uint32_t vertex, enum resource resource,
			      uint32_t on, const struct activity *within, int64_t time_ns);
void ledger_close(struct ledger *ledger);
/* Moves a fraction of one account's time to another. */
void ledger_transfer(struct ledger *ledger, uint32_t from, uint32_t to, double fraction);

static inline struct item item_of(uint32_t vertex, enum resource resource, uint32_t on)
{
	return (struct item){ vertex, resource, on, NO_INDEX, NULL, NO_INDEX, false, NULL };
}

/* The same item, as part of the call that a wait is in. */
struct item item_within(const struct graph *graph, struct item item, const struct activity *wait);
