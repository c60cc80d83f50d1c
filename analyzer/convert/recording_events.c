/* Scrubs the events that BPF recorded. */
#include "analyzer/convert/recording_scrub.h"
#include "analyzer/formats/bytes.h"
#include "analyzer/formats/cpu_file.h"

enum {
	/* A section of more could unpack to more than a reader allows. */
	SECTION_BYTES = 192 << 10
};

struct rewriter {
	struct recording_scrubber *scrubber;
	struct map ports, hosts;
	byte_vector times;
	struct packer events;
	int64_t from_ns, latest_ns;
};

static void rewriter_release(struct rewriter *rewriter)
{
	map_release(&rewriter->ports);
	map_release(&rewriter->hosts);
	free(rewriter->times.items);
	free(rewriter->events.bytes.items);
}

static void put_event(struct rewriter *rewriter, struct packed_event event, struct span text)
{
	struct packer *out = &rewriter->events;
	text.length = LESSER(text.length, PACKED_TEXT_BYTES);
	size_t units = (text.length + sizeof(event) - 1) / sizeof(event);
	pack_number(out, 1, event.type);
	pack_number(out, 1, (event.flags & PACKED_CONTEXT_MASK) | units << PACKED_TEXT_SHIFT);
	pack_number(out, 2, event.small);
	pack_number(out, 4, event.tid);
	pack_number(out, 4, event.first);
	pack_number(out, 4, event.second);
	pack_number(out, 8, event.wide);
	pack_span(out, text);
	pack_padding(out, sizeof(event));
}

static uint32_t alias_of_port(struct rewriter *rewriter, uint16_t port)
{
	return port ? 1 + map_intern(&rewriter->ports, port, rewriter->ports.count) : 0;
}

static uint32_t number_host(struct rewriter *rewriter, struct span address)
{
	uint32_t original = names_number(&rewriter->scrubber->aliases.originals, address);
	return 1 + map_intern(&rewriter->hosts, original, rewriter->hosts.count);
}

/* Addresses and ports go even where names are kept. */
static void put_connection(struct rewriter *rewriter, struct packed_event event, struct span text)
{
	struct bytes addresses = bytes_of(text, false);
	uint32_t local = number_host(rewriter, bytes_string(&addresses));
	uint32_t remote = number_host(rewriter, bytes_string(&addresses));
	char hosts[sizeof(event) * 2];
	int length = snprintf(hosts, sizeof(hosts), "host-%u%chost-%u", local, 0, remote);
	uint32_t local_port = alias_of_port(rewriter, event.second);
	event.second = local_port | alias_of_port(rewriter, event.second >> 16) << 16;
	put_event(rewriter, event, (struct span){ hosts, length });
}

/* The names of interrupts, timers and interfaces are the kernel's own. */
static const char *alias_of_words(struct aliases *aliases, const struct packed_event *event,
				  struct span text)
{
	switch (event->type) {
	case PACKED_NEW_TASK:
	case PACKED_RENAME:
	case PACKED_THREAD:
		return alias_of_thread(aliases, event->first, text);
	case PACKED_EXEC:
	case PACKED_FILE:
	case PACKED_SOCKET:
		return alias_of_text(aliases, "/scrubbed/file", text);
	case PACKED_CGROUP:
		return alias_of_text(aliases, "cgroup", text);
	default:
		return names_keep(&aliases->texts, text);
	}
}

static void scrub_event(struct rewriter *rewriter, struct packed_event event, struct span text)
{
	struct aliases *aliases = &rewriter->scrubber->aliases;
	if (event.type == PACKED_SOCKET && !(event.small & SOCKET_IS_UNIX)) {
		put_connection(rewriter, event, text);
		return;
	}
	if (event.type == PACKED_SWITCH && (event.small >> SWITCH_KIND_SHIFT & 7) == OBJECT_FUTEX)
		event.wide = alias_of_address(aliases, event.wide);
	/* These numbers are made from addresses. */
	if ((event.type >= PACKED_NET_QUEUE && event.type <= PACKED_NET_LOOP) ||
	    (event.type >= PACKED_CONTENTION_BEGIN && event.type <= PACKED_SPINLOCK))
		event.first = alias_of_address(aliases, (uint64_t)event.first << 3);
	put_event(rewriter, event,
		  span_of(text.length ? alias_of_words(aliases, &event, text) : ""));
}

static struct error *flush(struct rewriter *rewriter, int64_t complete_ns)
{
	struct recording_scrubber *scrubber = rewriter->scrubber;
	fields_put_number(&scrubber->fields, complete_ns);
	fields_put_number(&scrubber->fields, rewriter->from_ns);
	rewriter->from_ns = rewriter->latest_ns;
	TRY(scrubber_put_packed(scrubber, &rewriter->times));
	return scrubber_write_packed(scrubber, SECTION_EVENTS, &rewriter->events.bytes);
}

/* An event of a type that this version does not know may hold anything, and is left out. */
static struct error *scrub_cpu(struct rewriter *rewriter, struct cpu_file *file)
{
	rewriter->from_ns = rewriter->latest_ns = 0;
	for (struct raw_record record;;) {
		TRY(cpu_file_next(file, &record));
		if (!record.data)
			return flush(rewriter, file->complete_ns);
		struct packed_event event = packed_event_of(&record);
		if (!event.type || event.type >= PACKED_TYPE_END)
			continue;
		fields_put_number(&rewriter->times,
				  GREATER(record.time_ns - rewriter->latest_ns, 0));
		rewriter->latest_ns = GREATER(rewriter->latest_ns, record.time_ns);
		scrub_event(rewriter, event, packed_text_of(&record));
		if (rewriter->events.bytes.count >= SECTION_BYTES)
			TRY(flush(rewriter, rewriter->latest_ns));
	}
}

/* A thread's birth may be in another CPU's file than its name, so all are read beforehand. */
static struct error *note_tasks(struct aliases *aliases, struct cpu_file *file)
{
	for (struct raw_record record;;) {
		TRY(cpu_file_next(file, &record));
		if (!record.data)
			return NULL;
		struct packed_event event = packed_event_of(&record);
		if (event.type == PACKED_NEW_TASK || event.type == PACKED_EXEC)
			aliases_note_task(aliases, event.first,
					  event.type == PACKED_NEW_TASK &&
						  event.tid == KTHREADD_TID);
	}
}

struct error *scrub_events(struct recording_scrubber *scrubber)
{
	const struct recording *recording = scrubber->recording;
	SCOPED(rewriter_release) struct rewriter rewriter = { .scrubber = scrubber };
	VECTOR_EACH(cpu, &recording->cpus) {
		SCOPED(cpu_file_close) struct cpu_file file;
		TRY(cpu_file_open(&file, recording, cpu, scrubber->decompressor));
		TRY(note_tasks(&scrubber->aliases, &file));
	}
	VECTOR_EACH(cpu, &recording->cpus) {
		SCOPED(cpu_file_close) struct cpu_file file;
		TRY(cpu_file_open(&file, recording, cpu, scrubber->decompressor));
		AUTO(free) char *name = text_format(FORMAT_CPU_FILE, cpu->number);
		TRY(scrubber_begin_file(scrubber, name));
		TRY(scrub_cpu(&rewriter, &file));
		scrubber->file_sizes[cpu - recording->cpus.items] = scrubber->file.size;
	}
	return NULL;
}
