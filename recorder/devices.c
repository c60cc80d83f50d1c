#include "recorder/devices.h"

#include <fnmatch.h>

#include "common/files.h"
#include "common/names.h"

static void put_disk(byte_vector *fields, const char *numbers, const char *name)
{
	char *rest = NULL;
	fields_put_number(fields, strtoul(numbers, &rest, 10));
	fields_put_number(fields, strtoul(rest + (*rest == ':'), NULL, 10));
	fields_put_text(fields, name);
}

/*
 * With native multipath, requests to nvme0n1 are traced on a hidden device for each path, such as
 * nvme0c1n1. Only /proc/diskstats has their numbers.
 */
static void put_nvme_paths(byte_vector *fields)
{
	AUTO(fclose) FILE *file = fopen("/proc/diskstats", "re");
	for (char line[1024], path[64]; file && fgets(line, sizeof(line), file);) {
		if (sscanf(line, "%*s %*s %63s", path) != 1 ||
		    fnmatch("nvme[0-9]*c[0-9]*n[0-9]*", path, 0) != 0)
			continue;
		AUTO(free)
		char *name =
			text_format("%.*s%s", (int)strcspn(path, "c"), path, strrchr(path, 'n'));
		put_disk(fields, line, name);
	}
}

void devices_put_disks(byte_vector *fields)
{
	AUTO(closedir) DIR *folder = opendir("/sys/class/block");
	for (const char *name; (name = folder_next(folder));) {
		AUTO(free) char *numbers = file_text("/sys/class/block/%s/dev", name);
		if (numbers && strchr(numbers, ':'))
			put_disk(fields, numbers, name);
	}
	put_nvme_paths(fields);
}

/* Whether it is a card, or has interfaces below it. Those are added to names. */
static bool has_support(const char *interface, struct names *names)
{
	AUTO(free) char *path = text_format("/sys/class/net/%s", interface);
	AUTO(closedir) DIR *folder = opendir(path);
	bool found = false;
	for (const char *name; (name = folder_next(folder));) {
		bool is_lower = text_starts_with(name, "lower_");
		if (is_lower)
			names_number(names, span_of(name + strlen("lower_")));
		found |= is_lower || strcmp(name, "device") == 0;
	}
	return found;
}

/*
 * A veth or tap device states a speed that nothing holds it to. A bond, a bridge or a VLAN takes
 * its speed from the interfaces below it.
 */
static bool rests_on_hardware(const char *interface)
{
	SCOPED(names_release) struct names names = { 0 };
	names_number(&names, span_of(interface));
	for (size_t i = 0; i < names.texts.count; i++)
		if (!has_support(names.texts.items[i], &names))
			return false;
	return true;
}

void devices_put_interfaces(byte_vector *fields)
{
	AUTO(closedir) DIR *folder = opendir("/sys/class/net");
	for (const char *name; (name = folder_next(folder));) {
		AUTO(free) char *speed = file_text("/sys/class/net/%s/speed", name);
		long megabits = speed && rests_on_hardware(name) ? strtol(speed, NULL, 10) : 0;
		fields_put_text(fields, name);
		fields_put_number(fields, GREATER(megabits, 0));
	}
}
