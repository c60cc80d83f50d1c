#include "analyzer/report/perfetto_packets.h"

#include <analyzer/perfetto.pb-c.h>

enum {
	ONLY_SEQUENCE = 1,
	STARTS_GLOSSARY = 1,
	USES_GLOSSARY = 2
};

#define SET(message, field, value) ((message).has_##field = true, (message).field = (value))

static void emit(struct packets *packets, Perfetto__Packet *packet, uint32_t flags)
{
	SET(*packet, sequence, ONLY_SEQUENCE);
	SET(*packet, flags, flags);
	Perfetto__Trace trace = PERFETTO__TRACE__INIT;
	trace.packets = &packet;
	trace.n_packets = 1;
	VECTOR_RESERVE(&packets->buffer, perfetto__trace__get_packed_size(&trace));
	fwrite(packets->buffer.items, 1, perfetto__trace__pack(&trace, packets->buffer.items),
	       packets->out);
}

void packets_start(struct packets *packets, FILE *out)
{
	*packets = (struct packets){ .out = out };
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	emit(packets, &packet, STARTS_GLOSSARY);
}

void packets_release(struct packets *packets)
{
	names_release(&packets->event_names);
	names_release(&packets->detail_names);
	names_release(&packets->detail_values);
	free(packets->buffer.items);
}

static uint32_t emit_track(struct packets *packets, Perfetto__Track *track)
{
	SET(*track, id, ++packets->tracks);
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	packet.track = track;
	emit(packets, &packet, 0);
	return packets->tracks;
}

uint32_t packets_track(struct packets *packets, uint32_t parent_or_0, const char *name)
{
	AUTO(free) char *printable = text_printable(name);
	Perfetto__Track plain = PERFETTO__TRACK__INIT;
	plain.name = printable;
	if (parent_or_0)
		SET(plain, parent, parent_or_0);
	return emit_track(packets, &plain);
}

void packets_process(struct packets *packets, int32_t pid, const char *name)
{
	AUTO(free) char *printable = text_printable(name);
	Perfetto__Process process = PERFETTO__PROCESS__INIT;
	SET(process, pid, pid);
	process.name = printable;
	Perfetto__Track of_process = PERFETTO__TRACK__INIT;
	of_process.process = &process;
	emit_track(packets, &of_process);
}

uint32_t packets_thread(struct packets *packets, int32_t pid, int32_t tid, const char *name)
{
	AUTO(free) char *printable = text_printable(name);
	Perfetto__Thread thread = PERFETTO__THREAD__INIT;
	SET(thread, pid, pid);
	SET(thread, tid, tid);
	thread.name = printable;
	Perfetto__Track of_thread = PERFETTO__TRACK__INIT;
	of_thread.thread = &thread;
	return emit_track(packets, &of_thread);
}

/* Each kind of text has its own numbers, and its own field in the glossary. */
static uint32_t intern(struct packets *packets, struct names *kind, const char *raw)
{
	AUTO(free) char *text = text_printable(raw);
	size_t known = kind->texts.count;
	uint32_t id = names_number(kind, span_of(text)) + 1;
	if (id <= known)
		return id;
	Perfetto__Entry entry = PERFETTO__ENTRY__INIT;
	SET(entry, id, id);
	entry.text = text;
	Perfetto__Glossary glossary = PERFETTO__GLOSSARY__INIT;
	glossary.event_name = kind == &packets->event_names ? &entry : NULL;
	glossary.detail_name = kind == &packets->detail_names ? &entry : NULL;
	glossary.detail_value = kind == &packets->detail_values ? &entry : NULL;
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	packet.glossary = &glossary;
	emit(packets, &packet, USES_GLOSSARY);
	return id;
}

uint32_t packets_name(struct packets *packets, const char *format, ...)
{
	AUTO(free) char *text = TEXT_FORMAT_ARGUMENTS(format);
	return intern(packets, &packets->event_names, text);
}

struct detail packets_detail(struct packets *packets, const char *name, const char *value)
{
	struct detail detail = { .name = intern(packets, &packets->detail_names, name) };
	detail.value = intern(packets, &packets->detail_values, value);
	return detail;
}

static void emit_event(struct packets *packets, uint32_t track, int64_t time_ns,
		       Perfetto__Event__Type type, Perfetto__Event *event)
{
	SET(*event, type, type);
	SET(*event, track, track);
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	SET(packet, time_ns, GREATER(time_ns, 0));
	packet.event = event;
	emit(packets, &packet, USES_GLOSSARY);
}

void packets_instant(struct packets *packets, uint32_t track, int64_t time_ns, uint32_t name,
		     uint64_t arrow)
{
	Perfetto__Event event = PERFETTO__EVENT__INIT;
	SET(event, name, name);
	if (arrow)
		SET(event, starts_arrow, arrow);
	emit_event(packets, track, time_ns, PERFETTO__EVENT__TYPE__INSTANT, &event);
}

void packets_slice(struct packets *packets, uint32_t track, struct slice slice)
{
	Perfetto__Detail detail = PERFETTO__DETAIL__INIT;
	SET(detail, name, slice.detail.name);
	SET(detail, value, slice.detail.value);
	Perfetto__Event begin = PERFETTO__EVENT__INIT, end = PERFETTO__EVENT__INIT;
	SET(begin, name, slice.name);
	begin.detail = slice.detail.name ? &detail : NULL;
	if (slice.arrow)
		SET(begin, ends_arrow, slice.arrow);
	emit_event(packets, track, slice.start_ns, PERFETTO__EVENT__TYPE__BEGIN, &begin);
	emit_event(packets, track, slice.end_ns, PERFETTO__EVENT__TYPE__END, &end);
}
