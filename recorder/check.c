#include "recorder/check.h"

#include <sys/utsname.h>

#include "common/files.h"
#include "common/text.h"
#include "recorder/instance.h"
#include "recorder/sampler/sampler.h"
#include "recorder/signals.h"
#include "recorder/tasks.h"

/* Prints one result, and returns whether it is good. Consumes err. */
static bool show(const char *subject, const char *verdict, struct error *err, const char *good)
{
	printf("%-8s %-10s %s\n", err ? verdict : "ok", subject, err ? err->message : good);
	if (err && err->hint)
		printf("%-19s to mend: %s\n", "", err->hint);
	bool is_good = !err;
	error_free(err);
	return is_good;
}

static bool check_events(struct instance *instance)
{
	bool usable = true, whole = true;
	for (const struct probe *probe = probes; probe->system; probe++) {
		struct error *err = instance_enable(instance, probe);
		if (!err)
			continue;
		text_append(&err->message, ", needed for %s", probe->needed_for ?: "any report");
		err = error_hint(err, "boot a kernel that has it, such as your distribution's own");
		whole = show("events", probe->needed_for ? "warning" : "MISSING", err, NULL);
		usable &= probe->needed_for != NULL;
	}
	if (whole)
		show("events", NULL, NULL, "the kernel has every event that whywait uses");
	return usable;
}

static struct error *check_clock(void)
{
	AUTO(free)
	char *source =
		file_text("/sys/devices/system/clocksource/clocksource0/current_clocksource");
	if (!source || (!text_starts_with(source, "hpet") && !text_starts_with(source, "acpi_pm")))
		return NULL;
	source[strcspn(source, "\n")] = '\0';
	return error_hint(
		error_new(ERROR_SYSTEM, "%s is slow to read, so recording costs more", source),
		"use the tsc or kvm-clock clock source, if the machine has one");
}

int check_machine(void)
{
	/* A signal must not leave the trial instance behind. */
	AUTO(close) int signal_fd = -1;
	sigset_t mask;
	struct error *err = signals_capture(&signal_fd, &mask);
	if (err)
		return error_report(err);

	struct utsname system = { 0 };
	uname(&system);
	show("kernel", NULL, NULL, system.release);
	AUTO(instance_close) struct instance *instance = NULL;
	bool usable = show("processes", "MISSING", tasks_check_namespace(),
			   "/proc and the kernel's events agree on process ids") &&
		      show("tracefs", "MISSING", instance_open(64 << 10, &instance),
			   "a private tracing instance can be made") &&
		      check_events(instance);
	show("stacks", "warning", sampler_check(), "perf events can take stacks");
	show("clock", "warning", check_clock(), "no slow clock source is in use");
	puts(usable ? "\nThis machine can record."
		    : "\nRecording is not possible as things are. 'whywait report' needs none of "
		      "this.");
	return usable ? EXIT_SUCCESS : EXIT_FAILURE;
}
