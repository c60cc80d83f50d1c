#include "recorder/cpus.h"

#include "common/files.h"
#include "common/format.h"

struct error *cpus_list(const char *kind, index_vector *cpus)
{
	AUTO(free) char *ranges = file_text("/sys/devices/system/cpu/%s", kind);
	if (!ranges)
		return error_hint(error_from_errno("cannot list the CPUs in /sys"),
				  "mount it: mount -t sysfs sysfs /sys");
	for (char *at = ranges; *at >= '0' && *at <= '9'; at += *at == ',') {
		uint32_t first = strtoul(at, &at, 10);
		uint32_t last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
		for (uint32_t cpu = first; cpu <= last && cpu < FORMAT_MAX_CPUS; cpu++)
			VECTOR_PUSH(cpus, cpu);
	}
	return cpus->count ? NULL : error_new(ERROR_SYSTEM, "/sys lists no CPU");
}

bool cpus_include(const index_vector *all, const index_vector *some)
{
	size_t found = 0;
	VECTOR_EACH(cpu, all)
		found += found < some->count && some->items[found] == *cpu;
	return found == some->count;
}
