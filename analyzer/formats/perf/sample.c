#include "analyzer/formats/perf/record.h"

/* Newer than the oldest kernel headers that we build with. */
enum {
	READ_FORMAT_LOST = 1 << 4,
	BRANCH_HAS_INDEX = 1 << 17,
	BRANCH_HAS_COUNTERS = 1 << 19,
};

static inline uint64_t word_if(struct bytes *bytes, bool is_there)
{
	return is_there ? bytes_number(bytes, 8) : 0;
}

static struct span take_values(struct bytes *bytes, uint64_t format)
{
	const uint8_t *start = bytes->at;
	uint64_t count = format & PERF_FORMAT_GROUP ? bytes_number(bytes, 8) : 1;
	bytes_take_array(bytes,
			 __builtin_popcountll(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
							PERF_FORMAT_TOTAL_TIME_RUNNING)),
			 8);
	bytes_take_array(bytes, count,
			 (size_t)8 * (1 + __builtin_popcountll(
						  format & (PERF_FORMAT_ID | READ_FORMAT_LOST))));
	return (struct span){ (const char *)start, bytes->at - start };
}

static void take_arrays(const struct perf_attr *attr, struct bytes *bytes,
			struct perf_sample *sample)
{
	uint64_t fields = attr->sample_type;
	sample->values = fields & PERF_SAMPLE_READ ? take_values(bytes, attr->read_format)
						   : bytes_take(bytes, 0);
	sample->chain = bytes_take_array(bytes, word_if(bytes, fields & PERF_SAMPLE_CALLCHAIN), 8);
	sample->raw = bytes_take(bytes, fields & PERF_SAMPLE_RAW ? bytes_number(bytes, 4) : 0);
	bool has_branches = fields & PERF_SAMPLE_BRANCH_STACK;
	uint64_t count = word_if(bytes, has_branches);
	sample->branch_index = word_if(bytes, has_branches && attr->branch_type & BRANCH_HAS_INDEX);
	sample->branches = bytes_take_array(bytes, count, PERF_BRANCH_BYTES);
	sample->rest = bytes_take(bytes, bytes_left(bytes));
}

bool perf_sample_parse(const struct perf_file *file, const struct perf_record *record,
		       struct perf_sample *sample_out)
{
	struct bytes bytes = bytes_of(record->body, file->big_endian);
	uint64_t fields = record->attr->sample_type;
	sample_out->id = word_if(&bytes, fields & PERF_SAMPLE_IDENTIFIER);
	sample_out->ip = word_if(&bytes, fields & PERF_SAMPLE_IP);
	sample_out->pid = fields & PERF_SAMPLE_TID ? (int32_t)bytes_number(&bytes, 4) : -1;
	sample_out->tid = fields & PERF_SAMPLE_TID ? (int32_t)bytes_number(&bytes, 4) : -1;
	sample_out->time = word_if(&bytes, fields & PERF_SAMPLE_TIME);
	sample_out->address = word_if(&bytes, fields & PERF_SAMPLE_ADDR);
	if (fields & PERF_SAMPLE_ID)
		sample_out->id = bytes_number(&bytes, 8);
	sample_out->stream_id = word_if(&bytes, fields & PERF_SAMPLE_STREAM_ID);
	sample_out->cpu = fields & PERF_SAMPLE_CPU ? (int32_t)bytes_number(&bytes, 4) : -1;
	bytes_take(&bytes, fields & PERF_SAMPLE_CPU ? 4 : 0);
	sample_out->period = word_if(&bytes, fields & PERF_SAMPLE_PERIOD);
	take_arrays(record->attr, &bytes, sample_out);
	return !bytes.overrun;
}

static void pack_if(struct packer *packer, bool is_there, uint32_t size, uint64_t value)
{
	if (is_there)
		pack_number(packer, size, value);
}

void perf_sample_pack(struct packer *packer, const struct perf_attr *attr,
		      const struct perf_sample *sample)
{
	uint64_t fields = attr->sample_type;
	pack_if(packer, fields & PERF_SAMPLE_IDENTIFIER, 8, sample->id);
	pack_if(packer, fields & PERF_SAMPLE_IP, 8, sample->ip);
	pack_if(packer, fields & PERF_SAMPLE_TID, 4, sample->pid);
	pack_if(packer, fields & PERF_SAMPLE_TID, 4, sample->tid);
	pack_if(packer, fields & PERF_SAMPLE_TIME, 8, sample->time);
	pack_if(packer, fields & PERF_SAMPLE_ADDR, 8, sample->address);
	pack_if(packer, fields & PERF_SAMPLE_ID, 8, sample->id);
	pack_if(packer, fields & PERF_SAMPLE_STREAM_ID, 8, sample->stream_id);
	pack_if(packer, fields & PERF_SAMPLE_CPU, 4, sample->cpu);
	pack_if(packer, fields & PERF_SAMPLE_CPU, 4, 0);
	pack_if(packer, fields & PERF_SAMPLE_PERIOD, 8, sample->period);
	pack_span(packer, sample->values);
	pack_if(packer, fields & PERF_SAMPLE_CALLCHAIN, 8, sample->chain.length / 8);
	pack_span(packer, sample->chain);
	pack_if(packer, fields & PERF_SAMPLE_RAW, 4, sample->raw.length);
	pack_span(packer, sample->raw);
	bool has_branches = fields & PERF_SAMPLE_BRANCH_STACK;
	pack_if(packer, has_branches, 8, sample->branches.length / PERF_BRANCH_BYTES);
	pack_if(packer, has_branches && attr->branch_type & BRANCH_HAS_INDEX, 8,
		sample->branch_index);
	pack_span(packer, sample->branches);
	pack_span(packer, sample->rest);
}

struct bytes perf_sample_rest(const struct perf_file *file, const struct perf_attr *attr,
			      const struct perf_sample *sample)
{
	struct bytes rest = bytes_of(sample->rest, file->big_endian);
	if (attr->branch_type & BRANCH_HAS_COUNTERS)
		bytes_take_array(&rest, sample->branches.length / PERF_BRANCH_BYTES, 8);
	return rest;
}

struct perf_user_state perf_take_user_state(const struct perf_attr *attr, struct bytes *rest)
{
	struct perf_user_state state = { .abi = word_if(rest, attr->sample_type &
								      PERF_SAMPLE_REGS_USER) };
	state.registers = bytes_take_array(
		rest, state.abi ? __builtin_popcountll(attr->user_registers) : 0, 8);
	state.stack = state.room =
		bytes_take(rest, word_if(rest, attr->sample_type & PERF_SAMPLE_STACK_USER));
	uint64_t filled = word_if(rest, state.room.length);
	state.stack.length = LESSER(filled, state.room.length);
	return state;
}
