#include "analyzer/hosts/ends.h"

#include "analyzer/hosts/senders.h"
#include "common/units.h"

/* Some 50 days. Sums of such times over all hosts cannot overflow. */
#define LONGEST_NS (INT64_C(1) << 52)
/* Even in an emulator. */
#define ADMITTED_WITHIN_NS (20 * MILLISECOND)
/* A stream may speed up by so much while it is not seen. */
#define SPURT 4.0

enum {
	STATE_SYN_SENT = 2,
	/* More than two segments. With less unread, the window is not shut. */
	MUCH_UNREAD = 3000,
};

/* What a CPU is in the middle of. */
struct cpu {
	bool in_timer, in_delayed_ack;
	uint32_t established; /* The end that has just been, plus 1; or 0. */
};

/* What is known of a socket before it has numbers. */
struct description {
	uint32_t local, remote;
	bool is_server, resent_syn;
	struct cell cell; /* The latest. */
};

struct scan {
	struct ends *ends;
	struct senders senders;
	VECTOR(struct cpu) cpus;
	struct map described;
	VECTOR(struct description) descriptions;
};

static void scan_release(struct scan *scan)
{
	senders_release(&scan->senders);
	free(scan->cpus.items);
	map_release(&scan->described);
	free(scan->descriptions.items);
}

static struct cpu *cpu_of(struct scan *scan, const struct event *event)
{
	while (scan->cpus.count <= event->cpu)
		VECTOR_PUSH(&scan->cpus, (struct cpu){ 0 });
	return &scan->cpus.items[event->cpu];
}

static struct description *description_of(struct scan *scan, const struct event *event)
{
	return MAP_ITEM(&scan->described, &scan->descriptions, event->object,
			(struct description){ NO_INDEX, NO_INDEX, .cell.end = NO_INDEX });
}

/* A socket for both families gives an IPv4 address in IPv6's form. */
static uint32_t number_address(struct ends *ends, struct span text)
{
	AUTO(free) char *address = span_copy(text);
	size_t skipped = text_starts_with(address, "::ffff:") ? strlen("::ffff:") : 0;
	return names_number(&ends->addresses, span_of(address + skipped));
}

static void describe(struct scan *scan, const struct event *event)
{
	if (event->state & SOCKET_IS_UNIX)
		return;
	struct description *description = description_of(scan, event);
	description->local = number_address(scan->ends, event->label);
	description->remote = number_address(scan->ends, event->other_name);
	description->is_server = event->state & SOCKET_IS_SERVER;
}

static bool may_have_lapped(const struct scan *scan, const struct end *end, int64_t now_ns)
{
	if (end->to_ns > scan->senders.blind_until_ns)
		return false;
	int64_t moved =
		GREATER(end->sent.high - end->sent.low, end->received.high - end->received.low);
	double rate = (double)moved / (double)GREATER(end->to_ns - end->from_ns, MILLISECOND);
	return SPURT * rate * (double)(now_ns - end->to_ns) > (double)SEQUENCE_LAP / 2;
}

static struct end *end_of(struct scan *scan, struct description *description,
			  const struct event *event)
{
	struct ends *ends = scan->ends;
	uint32_t latest = description->cell.end;
	bool is_new = event->type == EVENT_SOCKET_ESTABLISHED;
	if (latest != NO_INDEX && !is_new &&
	    !may_have_lapped(scan, &ends->all.items[latest], event->time_ns))
		return &ends->all.items[latest];
	map_set(&ends->latest_by_socket, event->object, ends->all.count);
	VECTOR_PUSH(&ends->all, (struct end){ .socket = event->object,
					      .earlier = latest,
					      .local = description->local,
					      .remote = description->remote,
					      .from_ns = event->time_ns,
					      .to_ns = NO_TIME,
					      .is_new = is_new,
					      .is_server = description->is_server,
					      .resent_syn = description->resent_syn,
					      .sent = { event->number, event->number },
					      .received = { event->address, event->address },
					      .first_link = NO_INDEX });
	description->resent_syn = false;
	return VECTOR_LAST(&ends->all);
}

static void enter_cell(struct ends *ends, struct description *description, const struct end *end,
		       int64_t sent, int64_t received)
{
	struct cell cell = { (uint32_t)sent >> CELL_BITS, (uint32_t)received >> CELL_BITS,
			     end - ends->all.items };
	if (memcmp(&cell, &description->cell, sizeof(cell)) != 0)
		VECTOR_PUSH(&ends->cells, cell);
	description->cell = cell;
}

static void add_send(struct scan *scan, struct end *end, const struct event *event, int64_t sent)
{
	int64_t start = sent - event->size;
	if (!end->is_new)
		end->sent.low = LESSER(end->sent.low, start);
	if (event->size <= 0 || (end->sends.count && sent <= VECTOR_LAST(&end->sends)->end))
		return;
	struct send send = { .end = sent,
			     .returned_ns = event->time_ns,
			     .size = event->size,
			     .tid = event->tid,
			     .pending = (int32_t)GREATER(event->other, event->state),
			     .is_unsent = event->state > 0 };
	senders_time(&scan->senders, &send);
	/* At the socket's previous event, none of this had been written. */
	if (end->sent.high <= start)
		send.earliest_ns = GREATER(send.earliest_ns, end->to_ns);
	VECTOR_PUSH(&end->sends, send);
}

/* A read also tells of an arrival that went unseen. */
static void add_receipt(const struct scan *scan, struct end *end, const struct event *event,
			int64_t received)
{
	int64_t size = GREATER(event->size, 0);
	if (!end->is_new && end->to_ns == NO_TIME) {
		end->received.low -= size;
		end->received.high -= event->type == EVENT_SOCKET_ARRIVAL ? size : 0;
	}
	int64_t previous_ns = end->arrivals.count ? VECTOR_LAST(&end->arrivals)->time_ns
			      : end->is_new       ? end->from_ns
						  : NO_TIME;
	if (received > end->received.high)
		VECTOR_PUSH(&end->arrivals,
			    (struct arrival){ received, event->time_ns,
					      previous_ns <= scan->senders.blind_until_ns });
	if (event->type == EVENT_SOCKET_ARRIVAL)
		end->unread = size;
	else if (end->unread >= MUCH_UNREAD)
		VECTOR_PUSH(&end->late_reads, (struct late_read){ event->time_ns, event->tid });
}

static void note_numbers(struct scan *scan, const struct event *event)
{
	struct description *description = description_of(scan, event);
	struct end *end = end_of(scan, description, event);
	int64_t sent = sequence_unwrap(end->sent.high, event->number);
	int64_t received = sequence_unwrap(end->received.high, event->address);
	bool is_send = event->type == EVENT_SOCKET_SEND, is_read = event->type == EVENT_SOCKET_READ;
	if (is_send)
		add_send(scan, end, event, sent);
	else if (is_read || event->type == EVENT_SOCKET_ARRIVAL)
		add_receipt(scan, end, event, received);
	else if (event->type == EVENT_SOCKET_ESTABLISHED)
		cpu_of(scan, event)->established = end - scan->ends->all.items + 1;
	if (is_send || is_read || event->type == EVENT_SOCKET_ACCEPT) {
		end->first_tid = end->first_tid ?: event->tid;
		end->last_tid = event->tid;
		end->used_ns = event->time_ns;
	}
	if (end->to_ns == NO_TIME)
		enter_cell(scan->ends, description, end, end->sent.low, end->received.low);
	end->sent.high = GREATER(end->sent.high, sent);
	end->received.high = GREATER(end->received.high, received);
	end->to_ns = event->time_ns;
	enter_cell(scan->ends, description, end, end->sent.high, end->received.high);
}

/* A listener is told of a connection just after that is established, on the same CPU. */
static void note_admission(struct scan *scan, const struct event *event)
{
	struct cpu *cpu = cpu_of(scan, event);
	uint32_t index = cpu->established - 1;
	cpu->established = 0;
	if (index == NO_INDEX)
		return;
	const struct end *end = &scan->ends->all.items[index];
	if (end->is_server && event->time_ns - end->from_ns <= ADMITTED_WITHIN_NS)
		VECTOR_PUSH(&scan->ends->admissions,
			    (struct admission){ event->object, index, event->time_ns });
}

static void note_retransmit(struct scan *scan, const struct event *event)
{
	struct description *description = description_of(scan, event);
	if (event->state == STATE_SYN_SENT) {
		description->resent_syn = true;
	} else if (cpu_of(scan, event)->in_timer && description->cell.end != NO_INDEX) {
		struct end *end = &scan->ends->all.items[description->cell.end];
		VECTOR_PUSH(&end->resends,
			    (struct resend){ sequence_unwrap(end->sent.high, event->number),
					     event->time_ns, event->size });
	}
}

static void note_timer(struct cpu *cpu, const struct event *event)
{
	cpu->in_timer = event->type == EVENT_TIMER_ENTRY;
	cpu->in_delayed_ack = cpu->in_timer && span_equals(event->label, "tcp_delack_timer");
}

static void note_gap(struct scan *scan, const struct event *event)
{
	int64_t until_ns = GREATER(event->time_ns, event->type == EVENT_LOSS ? event->number : 0);
	scan->senders.blind_until_ns = GREATER(scan->senders.blind_until_ns, until_ns);
	scan->cpus.count = 0;
}

static void feed(struct scan *scan, const struct event *event)
{
	switch (event->type) {
	case EVENT_SWITCH:
		senders_note_switch(&scan->senders, event);
		break;
	case EVENT_NET_QUEUE:
		senders_note_packet(&scan->senders, event);
		if (cpu_of(scan, event)->in_delayed_ack)
			VECTOR_PUSH(&scan->ends->delayed_acks, event->time_ns);
		break;
	case EVENT_TIMER_ENTRY:
	case EVENT_TIMER_EXIT:
		note_timer(cpu_of(scan, event), event);
		break;
	case EVENT_SOCKET:
		describe(scan, event);
		break;
	case EVENT_SOCKET_SEND ... EVENT_SOCKET_ESTABLISHED:
	case EVENT_SOCKET_ACCEPT:
		if (event->number >= 0)
			note_numbers(scan, event);
		if (event->type != EVENT_SOCKET_ARRIVAL && event->type != EVENT_SOCKET_ESTABLISHED)
			senders_note_return(&scan->senders, event);
		break;
	case EVENT_SOCKET_QUEUE:
		note_admission(scan, event);
		break;
	case EVENT_RETRANSMIT:
		note_retransmit(scan, event);
		break;
	case EVENT_LOSS ... EVENT_LATE_START:
		note_gap(scan, event);
		break;
	default:
		break;
	}
}

static int by_listener(const void *left, const void *right)
{
	const struct admission *a = left, *b = right;
	return COMPARE(a->listener, b->listener) ?: COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->end, b->end);
}

struct error *ends_read(struct input *input, struct ends *ends)
{
	SCOPED(scan_release) struct scan scan = { ends, .senders.metadata = input->facts.metadata };
	for (;;) {
		struct event event;
		bool more;
		TRY(input_next(input, &event, &more));
		if (!more)
			break;
		if (event.time_ns < LONGEST_NS)
			feed(&scan, &event);
	}
	ends->duration_ns = LESSER(input->facts.duration_ns, LONGEST_NS);
	VECTOR_SORT(&ends->admissions, by_listener);
	return NULL;
}

void end_empty(struct end *end)
{
	free(end->sends.items);
	free(end->arrivals.items);
	free(end->late_reads.items);
	free(end->resends.items);
	end->sends = (typeof(end->sends)){ 0 };
	end->arrivals = (typeof(end->arrivals)){ 0 };
	end->late_reads = (typeof(end->late_reads)){ 0 };
	end->resends = (typeof(end->resends)){ 0 };
}

void ends_release(struct ends *ends)
{
	VECTOR_EACH(end, &ends->all)
		end_empty(end);
	free(ends->all.items);
	map_release(&ends->latest_by_socket);
	names_release(&ends->addresses);
	free(ends->cells.items);
	free(ends->admissions.items);
	free(ends->delayed_acks.items);
	*ends = (struct ends){ 0 };
}

uint32_t ends_find(const struct ends *ends, uint64_t socket, int64_t time_ns)
{
	uint32_t index = map_get(&ends->latest_by_socket, socket);
	while (index != NO_INDEX && ends->all.items[index].from_ns > time_ns &&
	       ends->all.items[index].earlier != NO_INDEX)
		index = ends->all.items[index].earlier;
	return index;
}

const struct send *end_send_of(const struct end *end, int64_t number)
{
	const struct send *sends = end->sends.items;
	size_t at = FIRST_WHERE(i, 0, end->sends.count, sends[i].end >= number);
	return at < end->sends.count && sends[at].end - sends[at].size < number ? &sends[at] : NULL;
}
