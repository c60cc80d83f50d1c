#include "recorder/cpus.h"

#include "common/cpu_list.h"
#include "common/files.h"

struct error *cpus_list(const char *kind, index_vector *cpus)
{
	AUTO(free) char *ranges = file_text("/sys/devices/system/cpu/%s", kind);
	if (!ranges)
		return error_hint(error_from_errno("cannot list the CPUs in /sys"),
				  "mount it: mount -t sysfs sysfs /sys");
	cpu_list_parse(ranges, cpus);
	return cpus->count ? NULL : error_new(ERROR_SYSTEM, "/sys lists no CPU");
}

bool cpus_include(const index_vector *all, const index_vector *some)
{
	size_t found = 0;
	VECTOR_EACH(cpu, all)
		found += found < some->count && some->items[found] == *cpu;
	return found == some->count;
}
