#include "analyzer/convert/perf_scrub.h"

#include <stdlib.h>

#include "common/units.h"

/* No kernel lays out anything at these, so an address from a scrubbed file shows as such. */
#define FIRST_USER_ADDRESS UINT64_C(0x200000000000)
#define FIRST_KERNEL_ADDRESS UINT64_C(0xfff0000000000000)
/* perf makes the kernel's mapping reach up to the modules, so its true length gives its start away.
 */
#define KERNEL_LENGTH (256 * MIB)
#define LONGEST_MAPPING (64 * GIB)
#define MAPPING_ALIGNMENT (2 * MIB)
#define PAGE_OFFSET_MASK UINT64_C(0xfff)
enum {
	IDENTITY_BYTES = 24,
	MISC_HAS_BUILD_ID = 1 << 14,
};

/*
 * perf tells of each thread's parent, and of its code unless it is the kernel's. Within a pid
 * namespace, 2 is an ordinary process, and has code or a parent.
 */
static void note_tasks(struct perf_scrubber *scrubber)
{
	SCOPED(vector_release) index_vector children = { 0 };
	bool has_kthreadd = false, has_impostor = false;
	SCOPED(perf_cursor_release) struct perf_cursor cursor;
	perf_cursor_start(&cursor, scrubber->file);
	for (struct perf_record record; perf_cursor_next(&cursor, &record);) {
		struct bytes body = bytes_of(record.body, scrubber->file->big_endian);
		uint32_t pid = bytes_number(&body, 4), second = bytes_number(&body, 4);
		bool is_birth = record.type == PERF_RECORD_FORK;
		uint32_t tid = is_birth ? bytes_number(&body, 4) : second;
		if (is_birth && pid == tid && second == (tid == KTHREADD_TID ? 0 : KTHREADD_TID)) {
			VECTOR_PUSH(&children, tid);
			has_kthreadd |= tid == KTHREADD_TID;
		} else if (is_birth || perf_is_mapping(&record) ||
			   (record.type == PERF_RECORD_COMM &&
			    record.misc & PERF_RECORD_MISC_COMM_EXEC)) {
			aliases_note_task(&scrubber->aliases, tid, false);
			has_impostor |= pid == KTHREADD_TID;
		}
	}
	VECTOR_EACH(tid, &children)
		aliases_note_task(&scrubber->aliases, *tid, has_kthreadd && !has_impostor);
}

struct perf_scrubber *perf_scrubber_new(const struct perf_code *code, bool keeps_names)
{
	struct perf_scrubber *scrubber = NEW(struct perf_scrubber);
	scrubber->code = code;
	scrubber->file = code->file;
	scrubber->aliases.keeps_names = keeps_names;
	scrubber->body.big_endian = code->file->big_endian;
	scrubber->new_starts = NEW_ARRAY(uint64_t, code->table.changes.count);
	scrubber->next_user = FIRST_USER_ADDRESS;
	scrubber->next_kernel = FIRST_KERNEL_ADDRESS + KERNEL_LENGTH;
	for (uint32_t i = 0; i < code->table.changes.count; i++)
		map_set(&scrubber->change_by_offset, code->table.changes.items[i].sequence, i);
	note_tasks(scrubber);
	return scrubber;
}

void perf_scrubber_free(struct perf_scrubber *scrubber)
{
	if (!scrubber)
		return;
	raw_scrubber_free(scrubber->raw);
	aliases_release(&scrubber->aliases);
	map_release(&scrubber->change_by_offset);
	ARRAY_EACH(feature, scrubber->features)
		free(feature->bytes.items);
	free(scrubber->body.bytes.items);
	free(scrubber->new_starts);
	free(scrubber);
}

static uint64_t new_length(const struct perf_scrubber *scrubber,
			   const struct recorded_change *mapping)
{
	return mapping == scrubber->code->kernel
		       ? KERNEL_LENGTH
		       : LESSER(mapping->length,
				mapping->pid < 0 ? KERNEL_LENGTH : LONGEST_MAPPING);
}

static uint64_t new_start(struct perf_scrubber *scrubber, const struct recorded_change *mapping)
{
	uint64_t *start = &scrubber->new_starts[mapping - scrubber->code->table.changes.items];
	uint64_t *next = mapping->pid < 0 ? &scrubber->next_kernel : &scrubber->next_user;
	if (mapping == scrubber->code->kernel)
		return FIRST_KERNEL_ADDRESS + (mapping->start & PAGE_OFFSET_MASK);
	if (!*start) {
		*start = *next + MAPPING_ALIGNMENT;
		*next = *start +
			(new_length(scrubber, mapping) / MAPPING_ALIGNMENT + 1) * MAPPING_ALIGNMENT;
	}
	return *start;
}

static uint64_t move(struct perf_scrubber *scrubber, const struct perf_record *record, int32_t pid,
		     uint64_t address)
{
	if (!address || perf_is_chain_marker(address))
		return address;
	const struct recorded_change *mapping =
		perf_code_find(scrubber->code, pid, record->time_ns, address);
	if (mapping && address - mapping->start < new_length(scrubber, mapping))
		return new_start(scrubber, mapping) + (address - mapping->start);
	return alias_of_address(&scrubber->aliases, address);
}

/* The bytes that span covers in the record are here in the scrubber's copy of it. */
static uint8_t *in_copy(struct perf_scrubber *scrubber, const struct perf_record *record,
			const char *at)
{
	return scrubber->body.bytes.items + (at - record->body.data);
}

static void move_words(struct perf_scrubber *scrubber, const struct perf_record *record,
		       int32_t pid, struct span array, bool are_branches)
{
	bool big_endian = scrubber->file->big_endian;
	for (size_t at = 0; at < array.length; at += 8) {
		uint8_t *word = in_copy(scrubber, record, array.data + at);
		if (!are_branches || at % PERF_BRANCH_BYTES < 16)
			store_number(word, 8, big_endian,
				     move(scrubber, record, pid, load_number(word, 8, big_endian)));
	}
}

static void wipe(struct perf_scrubber *scrubber, const struct perf_record *record, struct span part)
{
	memset(in_copy(scrubber, record, part.data), 0, part.length);
}

/* Registers and memory go. The numbers that say how much of them follows must stay. */
static void wipe_state(struct perf_scrubber *scrubber, const struct perf_record *record,
		       const struct perf_sample *sample)
{
	const struct perf_attr *attr = record->attr;
	struct bytes rest = perf_sample_rest(scrubber->file, attr, sample);
	struct perf_user_state state = perf_take_user_state(attr, &rest);
	if (rest.overrun) {
		wipe(scrubber, record, sample->rest);
		return;
	}
	wipe(scrubber, record, state.registers);
	wipe(scrubber, record,
	     (struct span){ state.room.data, (const char *)rest.at - state.room.data });
	uint64_t costs = PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION;
	bytes_take_array(&rest,
			 __builtin_popcountll(attr->sample_type & costs) +
				 ((attr->sample_type &
				   (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)) != 0),
			 8);
	if (attr->sample_type & PERF_SAMPLE_REGS_INTR)
		bytes_number(&rest, 8);
	wipe(scrubber, record, bytes_take(&rest, bytes_left(&rest)));
}

static void scrub_sample(struct perf_scrubber *scrubber, const struct perf_record *record)
{
	struct perf_sample sample;
	perf_sample_parse(scrubber->file, record, &sample);
	sample.ip = move(scrubber, record, sample.pid, sample.ip);
	sample.address = move(scrubber, record, sample.pid, sample.address);
	perf_sample_pack(&scrubber->body, record->attr, &sample);
	move_words(scrubber, record, sample.pid, sample.chain, false);
	move_words(scrubber, record, sample.pid, sample.branches, true);
	if (scrubber->raw && record->attr->type == PERF_TYPE_TRACEPOINT)
		raw_scrub(scrubber->raw, in_copy(scrubber, record, sample.raw.data),
			  sample.raw.length);
	else
		wipe(scrubber, record, sample.raw);
	wipe_state(scrubber, record, &sample);
}

static const char *scrub_path(struct perf_scrubber *scrubber, struct span path, bool in_kernel)
{
	bool is_generic = SPAN_BEGINS(path, PERF_KERNEL_NAME) || span_equals(path, "//anon") ||
			  span_equals(path, "[vdso]") || span_equals(path, "[vsyscall]") ||
			  span_equals(path, "[heap]") || span_equals(path, "[stack]");
	return is_generic
		       ? names_keep(&scrubber->aliases.texts, path)
		       : alias_of_text(&scrubber->aliases,
				       in_kernel ? "/scrubbed/module" : "/scrubbed/object", path);
}

static void scrub_mapping(struct perf_scrubber *scrubber, struct perf_record *record)
{
	static const char no_identity[IDENTITY_BYTES];
	const struct perf_code *code = scrubber->code;
	const struct recorded_change *change = &code->table.changes.items[map_get(
		&scrubber->change_by_offset, record->whole.data - scrubber->file->data.data)];
	struct perf_mapping mapping;
	perf_mapping_parse(scrubber->file, record, &mapping);
	mapping.start = new_start(scrubber, change);
	mapping.length = new_length(scrubber, change);
	/* Where there is no file, the offset is an address. */
	bool is_file = change->pid >= 0 && SPAN_BEGINS(mapping.path, "/");
	mapping.offset = change == code->kernel ? mapping.start : is_file ? change->offset : 0;
	mapping.path = span_of(scrub_path(scrubber, mapping.path, change->pid < 0));
	if (!scrubber->aliases.keeps_names && mapping.identity.length) {
		mapping.identity.data = no_identity;
		record->misc &= ~MISC_HAS_BUILD_ID;
	}
	perf_mapping_pack(&scrubber->body, &mapping);
}

static void scrub_name(struct perf_scrubber *scrubber, const struct perf_record *record)
{
	struct bytes body = bytes_of(record->body, scrubber->file->big_endian);
	pack_number(&scrubber->body, 4, bytes_number(&body, 4));
	uint32_t tid = bytes_number(&body, 4);
	pack_number(&scrubber->body, 4, tid);
	perf_pack_text(&scrubber->body, span_of(alias_of_thread(&scrubber->aliases, (int32_t)tid,
								bytes_string(&body))));
}

static bool is_harmless(uint32_t type)
{
	static const uint32_t types[] = {
		PERF_RECORD_LOST,         PERF_RECORD_EXIT,   PERF_RECORD_THROTTLE,
		PERF_RECORD_UNTHROTTLE,   PERF_RECORD_FORK,   PERF_RECORD_READ,
		PERF_RECORD_LOST_SAMPLES, PERF_RECORD_SWITCH, PERF_RECORD_SWITCH_CPU_WIDE,
		PERF_USER_ID_INDEX,       PERF_USER_CPU_MAP
	};
	bool found = false;
	ARRAY_EACH(harmless, types)
		found |= *harmless == type;
	return found;
}

bool perf_scrub_record(struct perf_scrubber *scrubber, struct perf_record *record)
{
	scrubber->body.bytes.count = 0;
	VECTOR_RESERVE(&scrubber->body.bytes, 1);
	if (record->type == PERF_RECORD_SAMPLE)
		scrub_sample(scrubber, record);
	else if (perf_is_mapping(record))
		scrub_mapping(scrubber, record);
	else if (record->type == PERF_RECORD_COMM)
		scrub_name(scrubber, record);
	else
		return is_harmless(record->type);
	record->body = packed_span(&scrubber->body);
	return true;
}
