#include "recorder/sampler/cgroups.h"

#include <sched.h>

#include "common/files.h"

enum {
	MOST_CGROUPS = 4096,
	MOST_VALUE_BYTES = 256
};

/* Version 1 writes "no limit" as the largest number of bytes. */
#define UNLIMITED_BYTES (INT64_C(1) << 62)

/* The controller is that of a version 1 hierarchy, and empty for version 2. */
static const struct setting {
	const char *controller, *name;
} settings[] = {
	{ "", "cpu.max" },
	{ "", "io.max" },
	{ "", "memory.high" },
	{ "", "memory.max" },
	{ "cpu", "cpu.cfs_quota_us" },
	{ "memory", "memory.limit_in_bytes" },
	{ "blkio", "blkio.throttle.read_bps_device" },
	{ "blkio", "blkio.throttle.read_iops_device" },
	{ "blkio", "blkio.throttle.write_bps_device" },
	{ "blkio", "blkio.throttle.write_iops_device" },
};

/* NULL unless it sets a limit. A quota of version 1 gets its period, as in version 2. */
static char *read_limit(const struct setting *setting, const char *cgroup)
{
	AUTO(free)
	char *value =
		file_text("/sys/fs/cgroup/%s%s/%s", setting->controller, cgroup, setting->name);
	long long number = value ? strtoll(value, NULL, 10) : 0;
	if (number <= 0 || number >= UNLIMITED_BYTES)
		return NULL;
	if (strcmp(setting->controller, "cpu") == 0) {
		AUTO(free)
		char *period = file_text("/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", cgroup);
		return text_format("%lld %lld", number, strtoll(period ?: "", NULL, 10));
	}
	return span_copy((struct span){ value, LESSER(strlen(value) - 1, MOST_VALUE_BYTES) });
}

/* A limit holds for all cgroups below its own. The innermost comes first. */
static void read_upwards(struct cgroups *cgroups, const struct setting *setting, const char *path)
{
	AUTO(free) char *cgroup = text_copy(strcmp(path, "/") == 0 ? "" : path);
	for (char *slash = cgroup + strlen(cgroup); slash; slash = strrchr(cgroup, '/')) {
		*slash = '\0';
		char *value = read_limit(setting, cgroup);
		if (value)
			VECTOR_PUSH(&cgroups->limits,
				    (struct cgroup_limit){ text_copy(*cgroup ? cgroup : "/"), value,
							   setting->name });
	}
}

/* "4:cpu,cpuacct:/path", or "0::/path" for version 2. */
static void read_line(struct cgroups *cgroups, const char *line)
{
	const char *first = strchr(line, ':'), *second = first ? strchr(first + 1, ':') : NULL;
	if (!second)
		return;
	AUTO(free) char *controllers = text_format(",%.*s,", (int)(second - first - 1), first + 1);
	ARRAY_EACH(setting, settings) {
		AUTO(free) char *wanted = text_format(",%s,", setting->controller);
		if (strstr(controllers, wanted))
			read_upwards(cgroups, setting, second + 1);
	}
}

static void save_limit(struct output *output, const struct cgroup_limit *limit, int32_t pid,
		       int64_t time_ns)
{
	fields_put_text(&output->fields, limit->cgroup);
	fields_put_text(&output->fields, limit->setting);
	fields_put_text(&output->fields, limit->value);
	OUTPUT_RECORD(output, RECORD_CGROUP_LIMIT, time_ns, pid);
}

/* A cpuset and taskset both end up in the affinity. It is quicker to count than to read. */
static void save_affinity(struct cgroups *cgroups, struct output *output, int32_t pid,
			  int64_t time_ns)
{
	static const char key[] = "\nCpus_allowed_list:\t";
	cpu_set_t allowed;
	cgroups->cpus = cgroups->cpus ?: sysconf(_SC_NPROCESSORS_ONLN);
	if (sched_getaffinity(pid, sizeof(allowed), &allowed) != 0 ||
	    CPU_COUNT(&allowed) >= cgroups->cpus)
		return;
	AUTO(free) char *status = file_text("/proc/%d/status", pid);
	AUTO(free) char *cpuset = file_text("/proc/%d/cpuset", pid);
	char *list = strstr(status ?: "", key), *path = cpuset;
	if (!list)
		return;
	list += strlen(key);
	save_limit(output,
		   &(struct cgroup_limit){ strsep(&path, "\n") ?: "/", strsep(&list, "\n"),
					   FORMAT_AFFINITY_SETTING },
		   pid, time_ns);
}

void cgroups_save(struct cgroups *cgroups, struct output *output, int32_t pid, int64_t time_ns)
{
	if (cgroups->ends.count >= MOST_CGROUPS)
		cgroups_release(cgroups);
	AUTO(free) char *text = file_text("/proc/%d/cgroup", pid);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		uint32_t number = names_number(&cgroups->lines, span_of(line));
		if (number == cgroups->ends.count) {
			read_line(cgroups, line);
			VECTOR_PUSH(&cgroups->ends, cgroups->limits.count);
		}
		for (uint32_t i = number ? cgroups->ends.items[number - 1] : 0;
		     i < cgroups->ends.items[number]; i++)
			save_limit(output, &cgroups->limits.items[i], pid, time_ns);
	}
	save_affinity(cgroups, output, pid, time_ns);
}

void cgroups_release(struct cgroups *cgroups)
{
	VECTOR_EACH(limit, &cgroups->limits) {
		free(limit->cgroup);
		free(limit->value);
	}
	free(cgroups->limits.items);
	free(cgroups->ends.items);
	names_release(&cgroups->lines);
	*cgroups = (struct cgroups){ 0 };
}
