#include "analyzer/hosts/matches.h"
#include "common/parallel.h"
#include "common/units.h"

static void read_host(void *context, size_t index)
{
	struct matches *matches = context;
	const struct roster_entry *entry = &matches->roster->hosts.items[index];
	struct matched_host *host = &matches->hosts[index];
	host->joined = host->twin = NO_INDEX;
	if (!entry->has_sockets)
		return;
	AUTO(input_close) struct input *input = NULL;
	host->failure = input_open(entry->path, matches->salvage, &input);
	if (!host->failure)
		host->failure = ends_read(input, &host->ends);
}

static void measure_pair(void *context, size_t index)
{
	struct matches *matches = context;
	pair_measure(matches, &matches->pairs.items[index]);
}

static void warn_of_ambiguity(const struct matches *matches, warning_vector *warnings)
{
	uint64_t count = 0;
	for (size_t host = 0; host < matches->host_count; host++)
		count += matches->hosts[host].ambiguous;
	if (count)
		warnings_add(warnings, "ambiguous_connections",
			     "%s socket%s matched the other hosts' traffic in more than one way, "
			     "and stayed unmatched",
			     show_count(count).text, plural(count));
}

struct error *messages_find(const struct roster *roster, bool salvage,
			    struct messages **messages_out)
{
	AUTO(messages_free) struct messages *messages = NEW(struct messages);
	struct matches *matches = messages->matches = NEW(struct matches);
	matches->roster = roster;
	matches->salvage = salvage;
	matches->host_count = roster->hosts.count;
	matches->hosts = NEW_ARRAY(struct matched_host, matches->host_count);
	VECTOR_EACH(warning, &roster->warnings)
		warnings_add(&messages->warnings, warning->code, "%s", warning->message);
	parallel_for(matches->host_count, read_host, matches);
	for (size_t host = 0; host < matches->host_count; host++)
		TRY(TAKE(matches->hosts[host].failure));
	matches_link(matches);
	parallel_for(matches->pairs.count, measure_pair, matches);
	TRY(matches_refuse_twins(matches));
	TRY(matches_choose(matches, messages));
	warn_of_ambiguity(matches, &messages->warnings);
	*messages_out = TAKE(messages);
	return NULL;
}

static void pair_release(struct traffic_pair *pair)
{
	free(pair->links.items);
	bounds_release(&pair->bounds[0]);
	bounds_release(&pair->bounds[1]);
}

static void matches_free(struct matches *matches)
{
	for (size_t host = 0; host < matches->host_count; host++) {
		ends_release(&matches->hosts[host].ends);
		map_release(&matches->hosts[host].routes);
		free(matches->hosts[host].local_addresses.items);
		error_free(matches->hosts[host].failure);
	}
	VECTOR_EACH(pair, &matches->pairs)
		pair_release(pair);
	VECTOR_EACH(pair, &matches->assumed)
		pair_release(pair);
	free(matches->assumed.items);
	free(matches->hosts);
	free(matches->links.items);
	free(matches->pairs.items);
	free(matches->by_joined.items);
	free(matches);
}

void messages_free(struct messages *messages)
{
	if (!messages)
		return;
	if (messages->matches)
		matches_free(messages->matches);
	free(messages->hosts.items);
	free(messages->pairs.items);
	warnings_release(&messages->warnings);
	free(messages);
}
