#include "common/cpu_list.h"

#include "common/format.h"

void cpu_list_parse(const char *text, index_vector *cpus)
{
	unsigned long cpu = 0;
	for (char *at = (char *)text; *at >= '0' && *at <= '9'; at += *at == ',') {
		unsigned long first = strtoul(at, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
		if (first < cpu)
			return;
		for (cpu = first; cpu <= last && cpu < FORMAT_MAX_CPUS; cpu++)
			VECTOR_PUSH(cpus, cpu);
	}
}
