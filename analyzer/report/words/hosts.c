#include "analyzer/report/words/hosts.h"

enum {
	MOST_HOSTS_NAMED = 3
};

static double busy_percent(const struct tier *tier)
{
	return 100 * RATIO(tier->busy_cpus, tier->cpus);
}

char *words_hosts(const struct timeline *timeline)
{
	char *text = text_format("%zu hosts (CPUs busy: ", timeline->hosts.count);
	const struct tier *first = timeline->tiers.items, *busiest = first;
	VECTOR_EACH(tier, &timeline->tiers) {
		busiest = busy_percent(tier) > busy_percent(busiest) ? tier : busiest;
		if (timeline->tiers.count <= MOST_HOSTS_NAMED)
			text_append(&text, "%s%s %.0f%%", tier == first ? "" : ", ", tier->name,
				    busy_percent(tier));
	}
	if (timeline->tiers.count > MOST_HOSTS_NAMED)
		text_append(&text, "at most %.0f%%, on %s", busy_percent(busiest), busiest->name);
	text_append(&text, ")");
	return text;
}

char *words_tier_note(const struct timeline *timeline, const struct tier *tier)
{
	char *text = text_format("%s stands for %zu hosts that work alike (", tier->name,
				 tier->hosts.count);
	for (size_t i = 0; i < LESSER(tier->hosts.count, MOST_HOSTS_NAMED); i++)
		text_append(&text, "%s%s", i ? ", " : "",
			    timeline->hosts.items[tier->hosts.items[i]].name);
	text_append(&text, "%s). Counts are of all together, and a change is to each.",
		    tier->hosts.count > MOST_HOSTS_NAMED ? " and more" : "");
	return text;
}

char *words_clocks(const struct timeline *timeline)
{
	if (!timeline_is_joined(timeline))
		return NULL;
	const struct host *worst = timeline->hosts.items;
	VECTOR_EACH(host, &timeline->hosts) {
		if (host->clock.is_assumed)
			return text_format(
				"The clock of %s is known only roughly against that of %s. "
				"That is enough for waits that last, and lengths of time on "
				"one host are exact.",
				host->name, timeline->hosts.items[0].name);
		worst = host->clock.error_ns > worst->clock.error_ns ? host : worst;
	}
	return text_format(
		"The clocks were set from the traffic. An instant on %s may be off by %s "
		"against %s%s. Lengths of time on one host, and round trips, are exact.",
		worst->name, show_duration(worst->clock.error_ns).text,
		timeline->hosts.items[0].name,
		timeline->hosts.count > 2 ? ", and none by more" : "");
}

char *words_wire(const struct timeline *timeline, const struct wire *wire)
{
	return text_format("the network between %s and %s",
			   timeline_tier_of(timeline, wire->hosts[0])->name,
			   timeline_tier_of(timeline, wire->hosts[1])->name);
}

char *words_wire_note(const struct timeline *timeline, const struct wire *wire)
{
	AUTO(free) char *name = words_wire(timeline, wire);
	char *text = text_format("On %s a round trip takes %s at best", name,
				 show_duration(wire->least_round_trip_ns).text);
	if (wire_round_trip_ns(wire))
		text_append(&text, ", and %s on average",
			    show_duration(wire_round_trip_ns(wire)).text);
	text_append(&text, ". The clocks are set by these messages, so the trace cannot tell how "
			   "the two ways share that time.");
	return text;
}

char *words_wire_change(const struct timeline *timeline, const struct wire *wire)
{
	AUTO(free) char *name = words_wire(timeline, wire);
	int side = wire->carrying_ns[1] > wire->carrying_ns[0];
	if (timeline_saturates(timeline, &timeline->sources.items[wire->source]))
		return text_format(
			"Have %s send half as much to %s, as by compressing it, or double "
			"the link's speed, its rate limit or TCP's buffers",
			timeline_tier_of(timeline, wire->hosts[side])->name,
			timeline_tier_of(timeline, wire->hosts[!side])->name);
	return text_format(
		"Make half as many round trips over %s, or halve the %s that each takes: "
		"bring the hosts closer, or find the queue on the way",
		name, show_duration(wire_round_trip_ns(wire) ?: wire->least_round_trip_ns).text);
}

static char *with_port(const char *address, int32_t port)
{
	return text_format(strchr(address, ':') ? "[%s]:%d" : "%s:%d", address, port);
}

char *words_far_end(const struct far_end *far)
{
	return *far->own->remote ? with_port(far->own->remote, far->own->remote_port)
				 : text_copy("another machine");
}

char *words_peer(const struct activity *wait)
{
	const char *address = wait->peer->address;
	if (!wait->peer->port)
		return text_format(wait->has_other_peers ? "its clients, such as %s"
							 : "its clients at %s",
				   address);
	char *text = with_port(address, wait->peer->port);
	text_append(&text, "%s", wait->has_other_peers ? " and others" : "");
	return text;
}

const struct activity *words_wait_for_peer(const struct finding *finding)
{
	const struct activity *wait = finding->limits.count ? finding->limits.items[0].wait : NULL;
	return wait && wait->peer && wait->peer->port ? wait : NULL;
}

char *words_command_with_peer(const struct timeline *timeline, const struct peer *peer)
{
	AUTO(free) char *hosts = NULL;
	VECTOR_EACH(host, &timeline->hosts)
		text_append(&hosts, "%s,", host->name ?: "localhost");
	text_append(&hosts, "%s", peer->address);
	AUTO(free) char *word = text_for_shell(hosts);
	return text_format("whywait record --hosts %s -d 5", word);
}

char *words_record_peer(const struct timeline *timeline, const struct peer *peer)
{
	AUTO(free) char *command = words_command_with_peer(timeline, peer);
	return text_format("Record that machine too: %s", command);
}
