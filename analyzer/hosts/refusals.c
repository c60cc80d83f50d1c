/* Why recordings cannot be joined. */
#include "analyzer/hosts/matches.h"

enum {
	MOST_NAMED = 3
};

static const struct roster_entry *entry_of(const struct matches *matches, uint32_t host)
{
	return &matches->roster->hosts.items[host];
}

const struct traffic_pair *matches_pair(const struct matches *matches, uint32_t a, uint32_t b)
{
	VECTOR_EACH(pair, &matches->pairs)
		if (pair->hosts[0] == LESSER(a, b) && pair->hosts[1] == GREATER(a, b))
			return pair;
	return NULL;
}

/* Machines that were cloned while running have one boot id, but can talk to each other. */
static bool have_one_boot(const struct matches *matches, uint32_t a, uint32_t b)
{
	const char *first = entry_of(matches, a)->boot_id, *second = entry_of(matches, b)->boot_id;
	if (!first || !second || strcmp(first, second) != 0)
		return false;
	const struct traffic_pair *pair = matches_pair(matches, a, b);
	return !pair || !pair->messages;
}

static struct error *refuse_one_machine(const struct matches *matches, uint32_t a, uint32_t b)
{
	const struct roster_entry *first = entry_of(matches, a), *second = entry_of(matches, b);
	bool are_apart = have_one_boot(matches, a, b) &&
			 (first->to_ns < second->from_ns || second->to_ns < first->from_ns);
	return error_hint(error_new(ERROR_BAD_TRACE,
				    "'%s' and '%s' are two recordings of one machine%s",
				    first->given, second->given,
				    are_apart ? ", and do not overlap in time" : ""),
			  are_apart ? "give one of them, or compare them with 'whywait diff'"
				    : "give one of them: each has all of the machine, with its "
				      "containers");
}

struct error *matches_refuse_twins(const struct matches *matches)
{
	for (uint32_t a = 0; a < matches->host_count; a++)
		for (uint32_t b = a + 1; b < matches->host_count; b++)
			if (matches->hosts[a].twin == b || have_one_boot(matches, a, b))
				return refuse_one_machine(matches, a, b);
	return NULL;
}

static uint32_t find_address(const struct matched_host *host, const char *text)
{
	return keys_find(&host->ends.addresses.keys, (struct key){ text, strlen(text) });
}

static bool has_route(const struct matched_host *host, uint32_t local, uint32_t remote)
{
	return map_get(&host->routes, map_pair(local, remote)) != NO_INDEX;
}

/* Two addresses between which both hosts saw traffic, each from its own side; or NULL. */
static char *common_route(const struct matched_host *own, const struct matched_host *other)
{
	VECTOR_EACH(near, &own->local_addresses) {
		const char *near_text = own->ends.addresses.texts.items[*near];
		uint32_t seen_as = find_address(other, near_text);
		for (size_t i = 0; seen_as != NO_INDEX && i < other->local_addresses.count; i++) {
			uint32_t far = other->local_addresses.items[i];
			const char *far_text = other->ends.addresses.texts.items[far];
			if (has_route(other, far, seen_as) &&
			    has_route(own, *near, find_address(own, far_text)))
				return text_format("%s and %s", near_text, far_text);
		}
	}
	return NULL;
}

/* NULL if the two have nothing to do with each other. */
static struct error *explain_pair(const struct matches *matches, uint32_t host, uint32_t other)
{
	const char *own_name = entry_of(matches, host)->given;
	const char *other_name = entry_of(matches, other)->given;
	const struct traffic_pair *pair = matches_pair(matches, host, other);
	AUTO(free) char *word = text_for_shell(own_name);
	if (pair && pair->messages)
		return error_hint(
			error_new(ERROR_BAD_TRACE,
				  "too little passed between '%s' and '%s' to align their clocks: "
				  "that takes traffic in both directions",
				  own_name, other_name),
			"record for longer, while they talk to each other; if they hang or stall, "
			"read each host alone: whywait report %s",
			word);
	if (matches->hosts[host].ambiguous && matches->hosts[other].ambiguous)
		return error_hint(error_new(ERROR_BAD_TRACE,
					    "the traffic of '%s' matches that of '%s' in more "
					    "than one way",
					    own_name, other_name),
				  "start recording before the connections are made");
	AUTO(free)
	char *route = common_route(&matches->hosts[host], &matches->hosts[other]);
	if (!route && !pair)
		return NULL;
	return error_hint(
		error_new(ERROR_BAD_TRACE,
			  "'%s' and '%s' do not overlap in time: both saw traffic between "
			  "%s, but never the same bytes",
			  own_name, other_name, route ?: "the two"),
		RECORD_TOGETHER_HINT "; if they were, a firewall or proxy between them "
				     "changes TCP's sequence numbers, or they stall: then read "
				     "each host alone, as in: whywait report %s",
		word);
}

bool matches_are_strangers(const struct matches *matches, uint32_t a, uint32_t b)
{
	AUTO(error_free) struct error *why = explain_pair(matches, a, b);
	return !why;
}

/* The joined hosts; or all, if none is. */
static bool is_counterpart(const struct matches *matches, uint32_t host, uint32_t other)
{
	return other != host &&
	       (!matches->by_joined.count || matches->hosts[other].joined != NO_INDEX);
}

struct error *matches_explain(const struct matches *matches, uint32_t host)
{
	const struct roster_entry *entry = entry_of(matches, host);
	if (!entry->has_sockets)
		return error_hint(
			error_new(ERROR_BAD_TRACE, "'%s' has no socket events to join it by: %s",
				  entry->given,
				  !entry->is_recording ? "it is another tool's trace"
				  : entry->is_bpf      ? "its kernel lacks the hooks for them"
						       : "it was recorded with tracefs"),
			"record it with 'whywait record --backend bpf'; 'whywait check' tells "
			"whether that works there");
	AUTO(free) char *others = NULL;
	size_t count = 0;
	for (uint32_t other = 0; other < matches->host_count; other++) {
		if (!is_counterpart(matches, host, other))
			continue;
		struct error *err = explain_pair(matches, host, other);
		if (err)
			return err;
		if (count++ < MOST_NAMED)
			text_append(&others, "%s'%s'", others ? " or " : "",
				    entry_of(matches, other)->given);
	}
	AUTO(free) char *word = text_for_shell(entry->given);
	return error_hint(error_new(ERROR_BAD_TRACE, "'%s' shares no TCP traffic with %s%s",
				    entry->given, others ?: "another host",
				    count > MOST_NAMED ? " or the others" : ""),
			  "record hosts at the same time, and with any proxy between them. If they "
			  "were, a hang or a stall is likely, and each host can be read alone: "
			  "whywait report %s",
			  word);
}
