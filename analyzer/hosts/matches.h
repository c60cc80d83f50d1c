/* The connections between hosts. Here a host is an index into the roster. */
#pragma once

#include "analyzer/hosts/bounds.h"
#include "analyzer/hosts/ends.h"
#include "analyzer/hosts/messages.h"

#define RECORD_TOGETHER_HINT "record them together, with: whywait record --hosts HOST,HOST"

struct link_side {
	uint32_t host;
	struct end *end;
	int64_t shift; /* Its number for a byte that it sent, less the other side's. Whole laps. */
	uint32_t next_link; /* Of its end, or NO_INDEX. */
};

/* Two ends of one connection. The lower host is first. */
struct link {
	struct link_side sides[2];
	uint32_t pair;
};

/* All links between two hosts. */
struct traffic_pair {
	uint32_t hosts[2];
	index_vector links;
	struct bounds bounds[2]; /* Of what each sent. */
	uint64_t connections, messages;
	int64_t round_trip_ns;
	bool is_ignored; /* Their clocks are only assumed, so their messages cannot be placed. */
};

struct matched_host {
	struct ends ends;
	uint32_t joined; /* Its index among the joined hosts, or NO_INDEX. */
	uint32_t twin;   /* Another host that has one of its sockets, or NO_INDEX. */
	uint32_t island; /* The first host whose clock traffic ties to its own. */
	uint64_t ambiguous;
	struct map routes; /* The local and remote addresses of its ends that lead elsewhere. */
	index_vector local_addresses;
	struct error *failure;
};

struct matches {
	const struct roster *roster;
	bool salvage;
	struct matched_host *hosts;
	size_t host_count;
	VECTOR(struct link) links;
	VECTOR(struct traffic_pair) pairs;
	VECTOR(struct traffic_pair) assumed; /* Their only bounds say that they began together. */
	index_vector by_joined;              /* The index here of each joined host. */
};

/* Finds the links and pairs, and empties the ends that have none. */
void matches_link(struct matches *matches);

/* Whether the two sides' numbers are those of one connection. If so, it sets their shifts. */
enum agreement {
	AGREE_NOT,
	AGREE_FULLY,
	AGREE_ON_SEVERAL_LAPS,
};
enum agreement link_agree(struct link *link);

/* Adds what the link proves to the bounds of each side, and returns the number of messages. */
uint64_t link_bound(const struct link *link, struct bounds bounds[2]);
/* Sets the pair's bounds, counts and round trip. */
void pair_measure(const struct matches *matches, struct traffic_pair *pair);

/* Chooses the hosts that can be joined, and fills in all of the messages but their matches. */
struct error *matches_choose(struct matches *matches, struct messages *messages) MUST_CHECK;
/*
 * Once the islands are known: ties together those of which one waits for the other, though too
 * little passes between them. With is_last_resort, it is enough that they were recorded together.
 * The pairs between islands that it ties are then ignored, and no others.
 */
void matches_assume(struct matches *matches, bool is_last_resort);
/* Whether neither saw any traffic with the other. */
bool matches_are_strangers(const struct matches *matches, uint32_t a, uint32_t b);
/* NULL if no connection of theirs was matched. */
const struct traffic_pair *matches_pair(const struct matches *matches, uint32_t a, uint32_t b);
/* Why the host has no place beside the others. */
struct error *matches_explain(const struct matches *matches, uint32_t host) MAKES_ERROR;
struct error *matches_refuse_twins(const struct matches *matches) MUST_CHECK;
