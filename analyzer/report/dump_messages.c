#include "analyzer/report/dump_messages.h"

#include <inttypes.h>

#include "analyzer/report/json_hosts.h"
#include "analyzer/report/json_values.h"
#include "common/units.h"

enum {
	SCHEMA = 1
};

static const char *const kind_names[] = {
	[MESSAGE_DATA] = "data",           [MESSAGE_CLOSE] = "close", [MESSAGE_CONNECT] = "connect",
	[MESSAGE_HANDSHAKE] = "handshake", [MESSAGE_READ] = "read",   [MESSAGE_ACK] = "ack",
};

static const char *const delay_names[] = {
	[DELAY_NONE] = NULL,
	[DELAY_RETRANSMIT] = "retransmit",
	[DELAY_NAGLE] = "delayed_ack",
};

static void put_json(json_t *object, FILE *out)
{
	json_emit(object, out);
	fputc('\n', out);
}

static void write_host(const struct joined_host *host, int64_t duration_ns, bool as_json, FILE *out)
{
	const struct clock *clock = &host->clock;
	if (as_json) {
		put_json(json_pack("{si ss so so so sf so so}", "schema", SCHEMA, "event", "host",
				   "name", json_of_text(host->input->name), "input",
				   json_of_text(host->input->given), "offset_s",
				   json_of_seconds(clock->offset_ns), "drift_ppm",
				   clock->drift * 1e6, "error_s", json_of_clock_error(clock),
				   "shared_s", json_of_seconds(duration_ns)),
			 out);
		return;
	}
	AUTO(free) char *name = text_printable(host->input->name);
	AUTO(free) char *given = text_printable(host->input->given);
	AUTO(free)
	char *error = clock->is_assumed ? text_copy("unknown")
					: text_format("%.9f", to_seconds(clock->error_ns));
	fprintf(out, "host %s: input=%s offset_s=%.9f drift_ppm=%.3f error_s=%s shared_s=%.9f\n",
		name, given, to_seconds(clock->offset_ns), clock->drift * 1e6, error,
		to_seconds(duration_ns));
}

static void write_pair(const struct messages *messages, const struct host_pair *pair, bool as_json,
		       FILE *out)
{
	const char *first = messages->hosts.items[pair->hosts[0]].input->name;
	const char *second = messages->hosts.items[pair->hosts[1]].input->name;
	if (as_json) {
		put_json(json_pack("{si ss s[oo] sI sI so}", "schema", SCHEMA, "event", "pair",
				   "hosts", json_of_text(first), json_of_text(second),
				   "connections", (json_int_t)pair->connections, "messages",
				   (json_int_t)pair->messages, "round_trip_s",
				   json_of_seconds(pair->least_round_trip_ns)),
			 out);
		return;
	}
	AUTO(free) char *names = text_format("%s and %s", first, second);
	AUTO(free) char *printable = text_printable(names);
	fprintf(out, "pair %s: connections=%" PRIu64 " messages=%" PRIu64 " round_trip_s=%.9f\n",
		printable, pair->connections, pair->messages,
		to_seconds(pair->least_round_trip_ns));
}

/* Its times are shared ones. */
static void write_delivery(const struct messages *messages, const struct delivered *delivered,
			   bool as_json, FILE *out)
{
	const struct message *message = &delivered->message;
	const char *from = messages->hosts.items[message->host].input->name;
	const char *to = messages->hosts.items[delivered->host].input->name;
	const char *delay = delay_names[message->delay];
	if (as_json) {
		put_json(json_pack("{si ss ss so so sI so so sI so sI so}", "schema", SCHEMA,
				   "event", "message", "kind", kind_names[message->kind], "from",
				   json_of_text(from), "tid",
				   message->tid ? json_integer(message->tid) : json_null(),
				   "from_socket", (json_int_t)message->socket, "sent_s",
				   json_of_seconds(message->sent_ns), "to", json_of_text(to),
				   "to_socket", (json_int_t)delivered->socket, "arrived_s",
				   json_of_seconds(delivered->arrived_ns), "bytes",
				   (json_int_t)delivered->bytes, "delay", json_of_text(delay)),
			 out);
		return;
	}
	AUTO(free) char *names = text_format("%s > %s", from, to);
	AUTO(free) char *printable = text_printable(names);
	fprintf(out,
		"%14.9f %14.9f %s %s: tid=%d from_socket=%" PRIu64 " to_socket=%" PRIu64
		" bytes=%" PRId64 "%s%s\n",
		to_seconds(message->sent_ns), to_seconds(delivered->arrived_ns), printable,
		kind_names[message->kind], message->tid, message->socket, delivered->socket,
		delivered->bytes, delay ? " delay=" : "", delay ?: "");
}

static int by_arrival(const void *left, const void *right)
{
	const struct delivered *a = left, *b = right;
	return COMPARE(a->arrived_ns, b->arrived_ns) ?: COMPARE(a->host, b->host) ?: COMPARE(a->socket, b->socket) ?: COMPARE(a->message.sent_ns, b->message.sent_ns);
}

void write_messages(const struct messages *messages, bool as_json, FILE *out)
{
	const struct joined_host *hosts = messages->hosts.items;
	SCOPED(vector_release) delivery_vector deliveries = { 0 };
	VECTOR_EACH(host, &messages->hosts) {
		write_host(host, messages->duration_ns, as_json, out);
		messages_list(messages, host - hosts, &deliveries);
	}
	VECTOR_EACH(pair, &messages->pairs)
		write_pair(messages, pair, as_json, out);
	VECTOR_EACH(each, &deliveries) {
		struct message *message = &each->message;
		each->arrived_ns = clock_to_shared(&hosts[each->host].clock, each->arrived_ns);
		message->sent_ns = clock_to_shared(&hosts[message->host].clock, message->sent_ns);
	}
	VECTOR_SORT(&deliveries, by_arrival);
	for (size_t i = 0; i < deliveries.count && !ferror(out); i++)
		write_delivery(messages, &deliveries.items[i], as_json, out);
}
