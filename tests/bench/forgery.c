#include "tests/bench/forgery.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

#include "common/section.h"
#include "common/units.h"

enum {
	PAGE_BYTES = 4096,
	PAGES_A_SECTION = 32,
	EVENT_BYTES_A_SECTION = 128 << 10,
	LONGEST_DELTA = (1 << 27) - 1,
};

/* The layouts are those of Linux 6.1. */
struct head {
	uint16_t type;
	uint8_t flags, preempt_count;
	int32_t tid;
};

struct switch_record {
	struct head head;
	char name[16];
	int32_t tid, priority;
	int64_t state;
	char next_name[16];
	int32_t next_tid, next_priority;
};

struct waking_record {
	struct head head;
	char name[16];
	int32_t tid, priority, cpu;
};

struct birth_record {
	struct head head;
	int32_t tid;
	char name[16];
	uint64_t flags;
};

#define FIELD(declaration, offset, size) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define FORMAT(name, id)                                                                   \
	"name: " name "\nID: " #id "\nformat:\n" FIELD("unsigned short common_type", 0, 2) \
		FIELD("unsigned char common_flags", 2, 1) FIELD("int common_pid", 4, 4) "\n"

// clang-format off
static const char *const formats[] = {
	FORMAT("sched_switch", 1) FIELD("char prev_comm[16]", 8, 16) FIELD("int prev_pid", 24, 4)
		FIELD("long prev_state", 32, 8) FIELD("char next_comm[16]", 40, 16)
		FIELD("int next_pid", 56, 4) "\n",
	FORMAT("sched_waking", 2) FIELD("char comm[16]", 8, 16) FIELD("int pid", 24, 4) "\n",
	FORMAT("task_newtask", 3) FIELD("int pid", 8, 4) FIELD("char comm[16]", 12, 16)
		FIELD("unsigned long clone_flags", 32, 8) "\n",
};
// clang-format on

struct page {
	int64_t time_ns;
	uint64_t used;
	uint8_t data[PAGE_BYTES - 16];
};

struct lane {
	struct section_writer file;
	int32_t current;
	int64_t latest_ns;
	size_t count; /* The last of them is being filled. */
	struct page pages[PAGES_A_SECTION];
	int64_t first_ns; /* This and the next two are for BPF's format. */
	byte_vector steps, events;
};

struct forgery {
	struct section_writer meta;
	byte_vector fields;
	struct lane *lanes;
	uint32_t cpus;
	uint64_t events;
	bool is_packed;
};

static void must(struct error *err)
{
	if (err)
		exit(error_report(err));
}

static void create(struct section_writer *file, const char *folder, const char *name)
{
	AUTO(free) char *path = text_format("%s/%s", folder, name);
	file->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	must(file->fd < 0 ? error_from_errno("%s", path) : section_write_header(file));
}

static void describe(struct forgery *forgery)
{
	byte_vector *fields = &forgery->fields;
	const char *const texts[] = { WHYWAIT_VERSION, "generated", "none" };
	ARRAY_EACH(text, texts)
		fields_put_text(fields, *text);
	const uint64_t numbers[] = {
		__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, 8, PAGE_BYTES, MIB, 1, forgery->cpus
	};
	ARRAY_EACH(number, numbers)
		fields_put_number(fields, *number);
	for (uint32_t cpu = 0; cpu < forgery->cpus; cpu++)
		fields_put_number(fields, cpu);
	must(section_write(&forgery->meta, SECTION_MACHINE, fields));
}

static struct forgery *create_files(const char *folder, uint32_t cpus)
{
	struct forgery *forgery = NEW(struct forgery);
	*forgery = (struct forgery){ .lanes = NEW_ARRAY(struct lane, cpus), .cpus = cpus };
	mkdir(folder, 0700);
	create(&forgery->meta, folder, FORMAT_META_FILE);
	describe(forgery);
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		AUTO(free) char *name = text_format(FORMAT_CPU_FILE, cpu);
		create(&forgery->lanes[cpu].file, folder, name);
	}
	return forgery;
}

struct forgery *forgery_open(const char *folder, uint32_t cpus)
{
	struct forgery *forgery = create_files(folder, cpus);
	byte_vector *fields = &forgery->fields;
	ARRAY_EACH(format, formats) {
		fields_put_text(fields, "sched");
		fields_put_text(fields, *format);
		must(section_write(&forgery->meta, SECTION_EVENT_FORMAT, fields));
	}
	fields_put_number(fields, 0);
	must(section_write(&forgery->meta, SECTION_RESUME, fields));
	return forgery;
}

struct forgery *forgery_open_host(const char *folder, uint32_t cpus, const char *host,
				  int64_t start_ns)
{
	struct forgery *forgery = create_files(folder, cpus);
	byte_vector *fields = &forgery->fields;
	forgery->is_packed = true;
	fields_put_number(fields, BACKEND_BPF);
	fields_put_number(fields, (1 << FACT_COUNT) - 1);
	fields_put_number(fields, 1);
	fields_put_text(fields, "read");
	must(section_write(&forgery->meta, SECTION_SOURCE, fields));
	fields_put_text(fields, host);
	fields_put_text(fields, "");
	must(section_write(&forgery->meta, SECTION_HOST, fields));
	fields_put_number(fields, start_ns);
	must(section_write(&forgery->meta, SECTION_RESUME, fields));
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		const uint64_t task[] = { FORGED_FIRST_TID + cpu, FORGED_FIRST_TID, 1, 'S', 0, 0 };
		ARRAY_EACH(number, task)
			fields_put_number(fields, *number);
		fields_put_text(fields, "worker");
	}
	must(section_write(&forgery->meta, SECTION_TASKS, fields));
	return forgery;
}

static void put_compressed(byte_vector *fields, const void *data, size_t size)
{
	size_t room = ZSTD_compressBound(size);
	AUTO(free) void *packed = memory_resize(NULL, room, 1);
	fields_put_number(fields, size);
	fields_put_bytes(fields, packed, size ? ZSTD_compress(packed, room, data, size, 1) : 0);
}

static void save(struct forgery *forgery, struct lane *lane, int64_t complete_ns)
{
	byte_vector *fields = &forgery->fields;
	fields_put_number(fields, complete_ns);
	if (forgery->is_packed) {
		fields_put_number(fields, lane->first_ns);
		put_compressed(fields, lane->steps.items, lane->steps.count);
		put_compressed(fields, lane->events.items, lane->events.count);
	} else {
		put_compressed(fields, lane->pages, lane->count * PAGE_BYTES);
	}
	must(section_write(&lane->file, forgery->is_packed ? SECTION_EVENTS : SECTION_PAGES,
			   fields));
	lane->count = lane->steps.count = lane->events.count = 0;
}

void forge_packed(struct forgery *forgery, int64_t time_ns, uint32_t cpu, struct packed_event event,
		  struct span text)
{
	struct lane *lane = &forgery->lanes[cpu];
	if (lane->events.count > EVENT_BYTES_A_SECTION)
		save(forgery, lane, time_ns);
	if (!lane->events.count)
		lane->first_ns = lane->latest_ns = time_ns;
	fields_put_number(&lane->steps, time_ns - lane->latest_ns);
	size_t units = (text.length + sizeof(event) - 1) / sizeof(event);
	size_t size = (1 + units) * sizeof(event);
	event.flags |= units << PACKED_TEXT_SHIFT;
	VECTOR_RESERVE(&lane->events, size);
	uint8_t *place = memset(lane->events.items + lane->events.count, 0, size);
	memcpy(place, &event, sizeof(event));
	memcpy(place + sizeof(event), text.data, text.length);
	lane->events.count += size;
	lane->latest_ns = time_ns;
	forgery->events++;
}

static void put(struct forgery *forgery, int64_t time_ns, uint32_t cpu, const void *record,
		size_t size)
{
	struct lane *lane = &forgery->lanes[cpu];
	if (!lane->count || time_ns - lane->latest_ns > LONGEST_DELTA ||
	    lane->pages[lane->count - 1].used + sizeof(uint32_t) + size >
		    sizeof(lane->pages->data)) {
		if (lane->count == PAGES_A_SECTION)
			save(forgery, lane, time_ns);
		lane->pages[lane->count++] = (struct page){ .time_ns = lane->latest_ns = time_ns };
	}
	struct page *page = &lane->pages[lane->count - 1];
	uint32_t header = (time_ns - lane->latest_ns) << 5 | size / sizeof(header);
	memcpy(page->data + page->used, &header, sizeof(header));
	memcpy(page->data + page->used + sizeof(header), record, size);
	page->used += sizeof(header) + size;
	lane->latest_ns = time_ns;
	forgery->events++;
}

void forge_switch(struct forgery *forgery, int64_t time_ns, uint32_t cpu, int state, int32_t next)
{
	int32_t previous = forgery->lanes[cpu].current;
	struct switch_record record = {
		{ 1, 0, 0, previous }, "worker", previous, 120, state, "worker", next, 120
	};
	put(forgery, time_ns, cpu, &record, sizeof(record));
	forgery->lanes[cpu].current = next;
}

void forge_waking(struct forgery *forgery, int64_t time_ns, uint32_t cpu, int32_t tid)
{
	struct waking_record record = {
		{ 2, 0, 0, forgery->lanes[cpu].current }, "worker", tid, 120, 0
	};
	put(forgery, time_ns, cpu, &record, sizeof(record));
}

void forge_birth(struct forgery *forgery, int64_t time_ns, uint32_t cpu, int32_t tid)
{
	struct birth_record record = {
		{ 3, 0, 0, forgery->lanes[cpu].current }, tid, "worker", CLONE_THREAD
	};
	put(forgery, time_ns, cpu, &record, sizeof(record));
}

uint64_t forgery_events(const struct forgery *forgery)
{
	return forgery->events;
}

void forgery_finish(struct forgery *forgery, int64_t time_ns)
{
	for (uint32_t cpu = 0; cpu < forgery->cpus; cpu++)
		save(forgery, &forgery->lanes[cpu], time_ns);
	fields_put_number(&forgery->fields, time_ns);
	fields_put_number(&forgery->fields, END_REQUESTED);
	for (uint32_t cpu = 0; cpu < forgery->cpus; cpu++) {
		fields_put_number(&forgery->fields, forgery->lanes[cpu].file.size);
		fields_put_number(&forgery->fields, 0);
		close(forgery->lanes[cpu].file.fd);
		free(forgery->lanes[cpu].steps.items);
		free(forgery->lanes[cpu].events.items);
	}
	must(section_write(&forgery->meta, SECTION_END, &forgery->fields));
	close(forgery->meta.fd);
	free(forgery->fields.items);
	free(forgery->lanes);
	free(forgery);
}
