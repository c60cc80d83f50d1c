#include "analyzer/report/json_hosts.h"

/* What its own clock read when the shared time began. */
static int64_t reading_at_start(const struct host *host)
{
	return host->facts->origin_ns + clock_to_own(&host->clock, 0);
}

json_t *json_of_clock_error(const struct clock *clock)
{
	return clock->is_assumed ? json_null() : json_of_seconds(clock->error_ns);
}

void json_write_hosts(const struct timeline *timeline, FILE *out)
{
	struct json_list list = json_list_begin("hosts", out);
	VECTOR_EACH(host, &timeline->hosts)
		json_list_add(&list,
			      json_pack("{so so so so sf si so so}", "tier",
					json_of_text(timeline->tiers.items[host->tier].name),
					"name", json_of_text(host->name), "offset_s",
					json_of_seconds(reading_at_start(host) -
							reading_at_start(timeline->hosts.items)),
					"error_s", json_of_clock_error(&host->clock), "drift",
					host->clock.drift
						? -host->clock.drift / (1 + host->clock.drift)
						: 0,
					"cpus", host->facts->cpus, "cpu_busy_s",
					json_of_seconds(host->cpu_busy_ns), "kernel",
					json_of_text(host->facts->kernel)));
	json_list_end(&list);
}

json_t *json_of_host_name(const struct timeline *timeline, uint32_t host)
{
	return json_of_text(host == NO_INDEX ? NULL : timeline->hosts.items[host].name);
}

json_t *json_of_wire(const struct timeline *timeline, const struct wire *wire)
{
	int64_t mean_ns = wire_round_trip_ns(wire);
	return json_pack("{s[oo] so so}", "between", json_of_host_name(timeline, wire->hosts[0]),
			 json_of_host_name(timeline, wire->hosts[1]), "least_round_trip_s",
			 json_of_seconds(wire->least_round_trip_ns), "round_trip_s",
			 mean_ns ? json_of_seconds(mean_ns) : json_null());
}

json_t *json_of_peer(const struct activity *wait)
{
	if (!wait || !wait->peer)
		return json_null();
	return json_pack("{so so sb}", "address", json_of_text(wait->peer->address), "port",
			 wait->peer->port ? json_integer(wait->peer->port) : json_null(), "others",
			 wait->has_other_peers);
}

json_t *json_of_far_end(const struct timeline *timeline, const struct far_end *far)
{
	if (!far)
		return json_null();
	const struct recorded_connection *own = far->own;
	return json_pack("{so so so}", "address", json_of_text(*own->remote ? own->remote : NULL),
			 "port", own->remote_port ? json_integer(own->remote_port) : json_null(),
			 "host", json_of_host_name(timeline, far->host));
}
