#include "analyzer/input/perf_details.h"

#include <stdlib.h>

#include "analyzer/formats/perf/code.h"

struct perf_details {
	struct perf_code code;
	struct sample_details shown;
};

struct perf_details *perf_details_new(const struct perf_file *file)
{
	struct perf_details *details = NEW(struct perf_details);
	perf_code_load(&details->code, file);
	return details;
}

void perf_details_free(struct perf_details *details)
{
	if (!details)
		return;
	perf_code_release(&details->code);
	free(details->shown.chain.items);
	free(details->shown.branches.items);
	free(details);
}

static struct code_address locate(const struct perf_details *details, int64_t time_ns,
				  uint64_t address)
{
	const struct recorded_change *mapping =
		perf_code_find(&details->code, details->shown.pid, time_ns, address);
	if (!mapping)
		return (struct code_address){ .address = address };
	return (struct code_address){ address, perf_code_path(&details->code, mapping),
				      address - mapping->start + mapping->offset };
}

const struct sample_details *perf_details_of(struct perf_details *details,
					     const struct perf_record *record,
					     const struct perf_sample *sample)
{
	struct sample_details *shown = &details->shown;
	bool big_endian = details->code.file->big_endian;
	shown->pid = sample->pid;
	shown->tid = sample->tid;
	shown->cpu = sample->cpu;
	shown->period = sample->period ?: record->attr->period;
	shown->ip = locate(details, record->time_ns, sample->ip);
	shown->chain.count = shown->branches.count = 0;
	for (struct bytes chain = bytes_of(sample->chain, big_endian); bytes_left(&chain);) {
		uint64_t address = bytes_number(&chain, 8);
		if (!perf_is_chain_marker(address))
			VECTOR_PUSH(&shown->chain, locate(details, record->time_ns, address));
	}
	for (struct bytes list = bytes_of(sample->branches, big_endian); bytes_left(&list);) {
		struct branch branch = { .from = locate(details, record->time_ns,
							bytes_number(&list, 8)) };
		branch.to = locate(details, record->time_ns, bytes_number(&list, 8));
		branch.is_mispredicted = bytes_number(&list, 8) >> (big_endian ? 63 : 0) & 1;
		VECTOR_PUSH(&shown->branches, branch);
	}
	return shown;
}
