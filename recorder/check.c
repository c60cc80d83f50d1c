#include "recorder/check.h"

#include <sys/utsname.h>

#include "common/files.h"
#include "common/text.h"
#include "recorder/sampler/sampler.h"
#include "recorder/signals.h"
#include "recorder/tasks.h"

enum {
	TRIAL_BUFFER_BYTES = 64 << 10
};

static void show_line(const char *verdict, const char *subject, const char *text)
{
	printf("%-8s %-10s %s\n", verdict, subject, text);
}

/* Prints one result, and returns whether it is good. Consumes err. */
static bool show(const char *subject, const char *verdict, struct error *err, const char *good)
{
	show_line(err ? verdict : "ok", subject, err ? err->message : good);
	if (err && err->hint)
		printf("%-19s to mend: %s\n", "", err->hint);
	bool is_good = !err;
	error_free(err);
	return is_good;
}

static void show_gaps(const struct source *source)
{
	VECTOR_EACH(missing, &source->missing)
		show("events", "warning",
		     error_hint(error_new(ERROR_SYSTEM, "%s", *missing), KERNEL_HINT), NULL);
	if (!source->missing.count)
		show_line("ok", "events", "the kernel has every event that a report needs");
	for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
		if (!source->why_absent[fact])
			continue;
		AUTO(free)
		char *text = text_format("not recorded: %s (%s)", fact_words(fact),
					 source->why_absent[fact]);
		show_line("note", "bpf", text);
	}
}

static void show_what_tracefs_lacks(void)
{
	show_line("note", "tracefs", "it costs more than BPF, and does not record");
	for (enum fact fact = 0; fact < FACT_COUNT; fact++)
		printf("%-19s   %s\n", "", fact_words(fact));
}

/* Returns the one that a recording would use, or BACKEND_COUNT if there is none. */
static enum backend check_sources(enum backend asked)
{
	static const char *const good[BACKEND_COUNT] = {
		[BACKEND_BPF] = "the recorder's BPF programs load",
		[BACKEND_TRACEFS] = "a private tracing instance can be made",
	};
	SCOPED(kernel_names_release) struct kernel_names names = { 0 };
	kernel_names_load(&names);
	const struct source_options options = { TRIAL_BUFFER_BYTES, &names, true };
	enum backend chosen = BACKEND_COUNT;
	for (enum backend backend = BACKEND_COUNT; backend--;) {
		AUTO(source_close) struct source *source = NULL;
		bool is_wanted =
			chosen == BACKEND_COUNT && (asked == BACKEND_AUTO || asked == backend);
		bool is_last_hope = is_wanted && (asked == backend || backend == BACKEND_TRACEFS);
		if (show(backend_name(backend),
			 is_last_hope ? "MISSING"
			 : is_wanted  ? "warning"
				      : "note",
			 source_open(backend, &options, &source, NULL), good[backend]) &&
		    is_wanted) {
			chosen = backend;
			show_gaps(source);
		}
	}
	if (chosen != BACKEND_COUNT)
		show_what_tracefs_lacks();
	return chosen;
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

int check_machine(enum backend backend)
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
	enum backend chosen = show("processes", "MISSING", tasks_check_namespace(),
				   "/proc and the kernel's events agree on process ids")
				      ? check_sources(backend)
				      : BACKEND_COUNT;
	show("stacks", "warning", sampler_check(), "perf events can take stacks");
	show("clock", "warning", check_clock(), "no slow clock source is in use");
	if (chosen == BACKEND_COUNT) {
		puts("\nRecording is not possible as things are. 'whywait report' needs none of "
		     "this.");
		return EXIT_FAILURE;
	}
	printf("\nThis machine can record. It will use %s.\n",
	       chosen == BACKEND_BPF ? "BPF" : "tracefs");
	return EXIT_SUCCESS;
}
