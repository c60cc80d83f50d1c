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
	names_release(&packets->names);
	free(packets->buffer.items);
}

static void emit_track(struct packets *packets, uint64_t id, Perfetto__Track *track)
{
	SET(*track, id, id);
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	packet.track = track;
	emit(packets, &packet, 0);
}

void packets_track(struct packets *packets, uint64_t track, const char *name)
{
	AUTO(free) char *printable = text_printable(name);
	Perfetto__Track plain = PERFETTO__TRACK__INIT;
	plain.name = printable;
	emit_track(packets, track, &plain);
}

void packets_process(struct packets *packets, uint64_t track, int32_t pid, const char *name)
{
	AUTO(free) char *printable = text_printable(name);
	Perfetto__Process process = PERFETTO__PROCESS__INIT;
	SET(process, pid, pid);
	process.name = printable;
	Perfetto__Track of_process = PERFETTO__TRACK__INIT;
	of_process.process = &process;
	emit_track(packets, track, &of_process);
}

void packets_thread(struct packets *packets, uint64_t track, int32_t pid, int32_t tid,
		    const char *name)
{
	AUTO(free) char *printable = text_printable(name);
	Perfetto__Thread thread = PERFETTO__THREAD__INIT;
	SET(thread, pid, pid);
	SET(thread, tid, tid);
	thread.name = printable;
	Perfetto__Track of_thread = PERFETTO__TRACK__INIT;
	of_thread.thread = &thread;
	emit_track(packets, track, &of_thread);
}

uint32_t packets_name(struct packets *packets, const char *format, ...)
{
	AUTO(free) char *raw = TEXT_FORMAT_ARGUMENTS(format);
	AUTO(free) char *text = text_printable(raw);
	size_t known = packets->names.texts.count;
	uint32_t id = names_number(&packets->names, span_of(text)) + 1;
	if (id <= known)
		return id;
	Perfetto__Entry entry = PERFETTO__ENTRY__INIT;
	SET(entry, id, id);
	entry.text = text;
	Perfetto__Glossary glossary = PERFETTO__GLOSSARY__INIT;
	glossary.event_name = &entry;
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	packet.glossary = &glossary;
	emit(packets, &packet, USES_GLOSSARY);
	return id;
}

static void emit_event(struct packets *packets, uint64_t track, int64_t time_ns,
		       Perfetto__Event__Type type, uint32_t name, uint64_t arrow)
{
	Perfetto__Event event = PERFETTO__EVENT__INIT;
	SET(event, type, type);
	SET(event, track, track);
	if (name)
		SET(event, name, name);
	if (arrow && type == PERFETTO__EVENT__TYPE__INSTANT)
		SET(event, starts_arrow, arrow);
	else if (arrow)
		SET(event, ends_arrow, arrow);
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	SET(packet, time_ns, GREATER(time_ns, 0));
	packet.event = &event;
	emit(packets, &packet, USES_GLOSSARY);
}

void packets_instant(struct packets *packets, uint64_t track, int64_t time_ns, uint32_t name,
		     uint64_t arrow)
{
	emit_event(packets, track, time_ns, PERFETTO__EVENT__TYPE__INSTANT, name, arrow);
}

void packets_slice(struct packets *packets, uint64_t track, int64_t start_ns, int64_t end_ns,
		   uint32_t name, uint64_t arrow)
{
	emit_event(packets, track, start_ns, PERFETTO__EVENT__TYPE__BEGIN, name, arrow);
	emit_event(packets, track, end_ns, PERFETTO__EVENT__TYPE__END, 0, 0);
}
