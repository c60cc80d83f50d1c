#include "analyzer/input/perf_stacks.h"

#include <fcntl.h>
#include <stdlib.h>

#include "analyzer/formats/perf/code.h"
#include "analyzer/input/catalog.h"
#include "common/kernel_names.h"
#include "common/units.h"

#define LONG_WAIT_NS MILLISECOND
enum {
	MOST_FRAMES = 128,
	NOTES_BYTES = 4096,
	ENOUGH_SAMPLES = 20000,
	THINNING_BITS = 32,
};

struct perf_stacks {
	const struct decoder *decoder;
	struct perf_code code;
	struct perf_cursor cursor;
	enum architecture architecture;
	struct kernel_names kernel_names;
	uint64_t kernel_shift; /* From its addresses then to those now. */
	const char *kernel_functions[MOST_FRAMES];
	uint64_t chain[MOST_FRAMES];
	uint64_t thinning; /* One in so many switches and wakings is enough. */
	struct map latest_by_tid;
	VECTOR(struct perf_run) latest_switches;
};

struct error *perf_decode_sample(const struct decoder *decoder, const struct perf_attr *attr,
				 const struct perf_sample *sample, struct event *event)
{
	bool has_cpu = sample->cpu >= 0 && sample->cpu < FORMAT_MAX_CPUS;
	bool is_traced = attr->type == PERF_TYPE_TRACEPOINT && sample->raw.length;
	if (is_traced)
		TRY(decoder_decode(decoder,
				   &(struct raw_record){ 0, (const uint8_t *)sample->raw.data,
							 sample->raw.length },
				   event));
	if (!is_traced || event->tid < 0) {
		event_make_note(event, EVENT_OTHER, attr->name);
		event->context = CONTEXT_UNKNOWN;
		event->tid = sample->tid;
		is_traced = false;
	}
	/* A sample has the ids of perf's own PID namespace, and a tracepoint those of the host. */
	event->pid = event->tid == sample->tid ? sample->pid : -1;
	event->cpu = has_cpu ? sample->cpu : 0;
	event->is_aside = !is_traced || !has_cpu;
	return NULL;
}

/* The running kernel's symbols are of use only if it is the very kernel that was recorded. */
static bool is_running_kernel(const char *build_id)
{
	char notes[NOTES_BYTES];
	AUTO(close) int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof(notes));
	AUTO(free) char *text = text_copy("");
	for (ssize_t i = 0; i < size; i++)
		text_append(&text, "%02x", (unsigned char)notes[i]);
	return strlen(build_id) >= 32 && strstr(text, build_id);
}

static void load_kernel_names(struct perf_stacks *stacks)
{
	const struct perf_code *code = &stacks->code;
	if (!code->kernel ||
	    !is_running_kernel(code->table.objects.items[code->kernel->object].build_id) ||
	    !kernel_names_load(&stacks->kernel_names))
		return;
	VECTOR_EACH(function, &stacks->kernel_names.functions)
		if (strcmp(stacks->kernel_names.text.items + function->name, code->kernel_symbol) ==
		    0) {
			stacks->kernel_shift = function->address - code->kernel->start;
			return;
		}
	stacks->kernel_names.functions.count = 0;
}

static void add_address(struct perf_stacks *stacks, uint64_t address, bool in_kernel,
			struct recorded_sample *sample)
{
	if (!in_kernel && sample->chain_depth < MOST_FRAMES)
		stacks->chain[sample->chain_depth++] = address;
	if (!in_kernel || sample->kernel_depth == MOST_FRAMES ||
	    !stacks->kernel_names.functions.count)
		return;
	/* A module may lie elsewhere after a reboot. */
	bool is_placed = !stacks->kernel_shift ||
			 address - stacks->code.kernel->start < stacks->code.kernel->length;
	const char *name = kernel_names_find(
		&stacks->kernel_names, address + stacks->kernel_shift - (sample->kernel_depth > 0));
	stacks->kernel_functions[sample->kernel_depth++] = name && is_placed ? name : "[unknown]";
}

static void take_chain(struct perf_stacks *stacks, const struct perf_record *record,
		       const struct perf_sample *from, struct recorded_sample *sample)
{
	bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
	if (!from->chain.length && sample->kind == SAMPLE_CPU)
		add_address(stacks, from->ip, in_kernel, sample);
	for (struct bytes chain = bytes_of(from->chain, stacks->code.file->big_endian);
	     bytes_left(&chain);) {
		uint64_t entry = bytes_number(&chain, 8);
		if (perf_is_chain_marker(entry))
			in_kernel = entry != (uint64_t)PERF_CONTEXT_USER;
		else
			add_address(stacks, entry, in_kernel, sample);
	}
}

/* Of one of perf's registers; -1 for flags, segments and the like. */
static int dwarf_number(enum architecture architecture, unsigned index)
{
	static const int x86_64[] = { 0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
				      -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15 };
	if (architecture == ARCHITECTURE_ARM64)
		return index < ARM64_REGISTERS ? (int)index : -1;
	return index < ARRAY_SIZE(x86_64) ? x86_64[index] : -1;
}

static void take_user_stack(const struct perf_stacks *stacks, const struct perf_attr *attr,
			    const struct perf_sample *from, struct recorded_sample *sample)
{
	struct bytes rest = perf_sample_rest(stacks->code.file, attr, from);
	struct perf_user_state state = perf_take_user_state(attr, &rest);
	if (stacks->architecture == ARCHITECTURE_OTHER || state.abi != PERF_SAMPLE_REGS_ABI_64 ||
	    rest.overrun || !state.stack.length)
		return;
	struct bytes values = bytes_of(state.registers, false);
	for (uint64_t left = attr->user_registers; left; left &= left - 1) {
		uint64_t value = bytes_number(&values, 8);
		int number = dwarf_number(stacks->architecture, __builtin_ctzll(left));
		if (number < 0)
			continue;
		sample->registers[number] = value;
		sample->known_registers |= REGISTER_BIT(number);
	}
	sample->first_argument =
		sample->registers[register_roles(stacks->architecture)->first_argument];
	sample->stack = state.stack;
}

static bool make_sample(struct perf_stacks *stacks, const struct perf_record *record,
			struct recorded_sample *sample)
{
	struct perf_sample from;
	struct event event = { 0 };
	enum sample_kind kind = SAMPLE_CPU;
	if (record->type != PERF_RECORD_SAMPLE ||
	    !perf_sample_parse(stacks->code.file, record, &from) || from.tid <= 0)
		return false;
	AUTO(error_free)
	struct error *err = perf_decode_sample(stacks->decoder, record->attr, &from, &event);
	if (err || !event_sample_kind(&event, &kind))
		return false;
	*sample = (struct recorded_sample){ .time_ns = record->time_ns,
					    .kind = kind,
					    .pid = from.pid,
					    .tid = event.tid,
					    .wakee = (int32_t)event.subject,
					    .kernel_functions = stacks->kernel_functions,
					    .architecture = stacks->architecture,
					    .chain = stacks->chain };
	take_chain(stacks, record, &from, sample);
	take_user_stack(stacks, record->attr, &from, sample);
	return sample->kernel_depth || sample->chain_depth || sample->known_registers;
}

static bool is_picked(const struct perf_stacks *stacks, const struct perf_run *at)
{
	return (hash_mix(1, at->from) >> THINNING_BITS) % stacks->thinning == 0;
}

/*
 * A switch is judged at its thread's next one, so that none before a long wait is thinned out.
 * The record then becomes that earlier one.
 */
static bool thin_out(struct perf_stacks *stacks, struct perf_record *record)
{
	const struct perf_file *file = stacks->code.file;
	if (record->type != PERF_RECORD_SAMPLE || record->attr->type != PERF_TYPE_TRACEPOINT)
		return false;
	enum event_type type = decoder_type_of(stacks->decoder, record->attr->config);
	struct perf_run here = { .from = record->whole.data - file->data.data,
				 .time_ns = record->time_ns };
	if (type != EVENT_SWITCH)
		return type != EVENT_WAKING || !is_picked(stacks, &here);
	struct perf_sample sample;
	perf_sample_parse(file, record, &sample);
	struct perf_run *latest = MAP_ITEM(&stacks->latest_by_tid, &stacks->latest_switches,
					   sample.tid, here),
			earlier = *latest;
	*latest = here;
	if (earlier.from == here.from ||
	    (here.time_ns - earlier.time_ns < LONG_WAIT_NS && !is_picked(stacks, &earlier)))
		return true;
	perf_run_load(file, &earlier, record);
	return false;
}

static bool next_sample(void *state, struct recorded_sample *sample_out)
{
	struct perf_stacks *stacks = state;
	struct perf_record record;
	while (perf_cursor_next(&stacks->cursor, &record))
		if (!thin_out(stacks, &record) && make_sample(stacks, &record, sample_out))
			return true;
	while (stacks->latest_switches.count) {
		perf_run_load(stacks->code.file,
			      &stacks->latest_switches.items[--stacks->latest_switches.count],
			      &record);
		if (make_sample(stacks, &record, sample_out))
			return true;
	}
	return false;
}

static void release(void *state)
{
	struct perf_stacks *stacks = state;
	perf_cursor_release(&stacks->cursor);
	perf_code_release(&stacks->code);
	kernel_names_release(&stacks->kernel_names);
	map_release(&stacks->latest_by_tid);
	free(stacks->latest_switches.items);
	free(stacks);
}

struct samples_file *perf_stacks_open(const struct perf_file *file, const struct decoder *decoder)
{
	bool has_stacks = false;
	VECTOR_EACH(attr, &file->attrs)
		has_stacks |=
			attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) ||
			event_name_is_clock(attr->name);
	if (!has_stacks)
		return NULL;
	struct perf_stacks *stacks = NEW(struct perf_stacks);
	stacks->decoder = decoder;
	stacks->thinning = file->samples / ENOUGH_SAMPLES + 1;
	stacks->architecture = architecture_named(perf_feature_text(file, FEATURE_ARCH));
	perf_code_load(&stacks->code, file);
	perf_cursor_start(&stacks->cursor, file);
	load_kernel_names(stacks);
	struct samples_file *samples = NEW(struct samples_file);
	VECTOR_EACH(object, &stacks->code.table.objects)
		VECTOR_PUSH(&samples->objects, *object);
	VECTOR_EACH(change, &stacks->code.table.changes)
		VECTOR_PUSH(&samples->changes, *change);
	samples->source = (struct sample_source){ next_sample, release, stacks };
	return samples;
}
