#include "common/units.h"

#include "common/memory.h"
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

int64_t monotonic_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t thread_cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static struct quantity show_scaled(double value, double decimal_below, const char *unit)
{
	struct quantity shown;
	snprintf(shown.text, sizeof(shown.text), "%.*f %s", value < decimal_below, value, unit);
	return shown;
}

struct quantity show_duration(int64_t ns)
{
	if (ns >= SECOND - MILLISECOND / 2)
		return show_scaled(to_seconds(ns), 1000, "s");
	if (ns >= MILLISECOND - MICROSECOND / 2)
		return show_scaled((double)ns / 1e6, 9.95, "ms");
	return show_scaled((double)ns / 1e3, 9.95, "us");
}

struct quantity show_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct quantity shown = { "" };
	char *out = shown.text;
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return shown;
}

struct quantity show_size(uint64_t bytes)
{
	if (bytes >= GIB)
		return show_scaled(RATIO(bytes, GIB), 100, "GiB");
	if (bytes >= MIB)
		return show_scaled(RATIO(bytes, MIB), 100, "MiB");
	return show_scaled(RATIO(bytes, KIB), 10, "KiB");
}

struct quantity show_rate(double per_second)
{
	if (per_second >= 99.95)
		return show_count((uint64_t)(LESSER(per_second, 1e18) + 0.5));
	struct quantity shown;
	snprintf(shown.text, sizeof(shown.text), "%.*f", per_second < 10 ? 2 : 1, per_second);
	return shown;
}
