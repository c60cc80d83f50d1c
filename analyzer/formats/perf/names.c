#include "analyzer/formats/perf/names.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *const hardware[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software[] = {
	"cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

static const char *name_by_config(struct perf_file *file, const struct perf_attr *attr)
{
	if (attr->type == PERF_TYPE_HARDWARE && attr->config < ARRAY_SIZE(hardware))
		return hardware[attr->config];
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config < ARRAY_SIZE(software))
		return software[attr->config];
	AUTO(free) char *name = text_format("%u:0x%" PRIx64, attr->type, attr->config);
	return names_keep(&file->names, span_of(name));
}

void perf_name_events(struct perf_file *file)
{
	struct bytes list = bytes_of(file->features[FEATURE_EVENT_NAMES], file->big_endian);
	uint64_t count = bytes_number(&list, 4), attr_size = bytes_number(&list, 4);
	VECTOR_EACH(attr, &file->attrs) {
		bytes_take(&list, attr_size);
		uint64_t ids = bytes_number(&list, 4);
		struct span name = bytes_sized(&list, 4);
		bytes_take_array(&list, ids, 8);
		bool is_named = count == file->attrs.count && !list.overrun && name.length;
		attr->name = is_named ? names_keep(&file->names, name) : name_by_config(file, attr);
	}
}
