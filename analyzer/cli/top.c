#include <sys/prctl.h>

#include "analyzer/cli/commands.h"
#include "analyzer/cli/top/watch.h"
#include "common/units.h"

/* A name of our own lets us leave ourselves out, and no other whywait command. */
#define OWN_NAME "whywait-top"

struct top_options {
	struct watch_options watch;
	word_vector cause_files;
};

typedef VECTOR(struct option_spec) spec_vector;

static struct error *option_count(const char *text, void *field)
{
	char *end;
	long long count = strtoll(text, &end, 10);
	if (*end || count <= 0)
		return error_new(ERROR_USAGE, "'%s' is not a whole number above 0", text);
	*(uint64_t *)field = count;
	return NULL;
}

#define FIELD(name) offsetof(struct top_options, name)

static const struct option_spec specs[] = {
	{ "interval", 0, "TIME", option_duration, FIELD(watch.feed.interval_ns),
	  "the length of each window (default 2)" },
	{ "iterations", 0, "N", option_count, FIELD(watch.iterations),
	  "stop after showing this many windows" },
	{ "sort", 0, "total|max|avg|count", option_latency_order, FIELD(watch.order),
	  "the order to start with (default total)" },
	{ "causes", 0, "FILE", option_words, FIELD(cause_files), "more rules for naming causes" },
	{ "no-stacks", 0, NULL, option_switch, FIELD(watch.feed.no_stacks),
	  "record no stacks: cheaper, but causes are vague" },
	{ "backend", 0, "auto|bpf|tracefs", option_backend, FIELD(watch.feed.backend),
	  "the source of events (default: BPF where it loads)" },
	{ 0 },
};

static const struct usage usage = {
	.command = "whywait top",
	.synopsis = "[OPTION...]",
	.purpose = "Show the bottleneck and the causes of waiting, live. It needs root.\n"
		   "When piped, it prints each window as plain text.",
};

static void top_options_release(struct top_options *options)
{
	free(options->cause_files.items);
}

/* The scope's options, less those that only make sense for a saved recording. */
static spec_vector live_scope_specs(void)
{
	spec_vector live = { 0 };
	for (const struct option_spec *spec = scope_specs; spec->name; spec++)
		if (spec->parse != option_instant && strcmp(spec->name, "salvage") != 0)
			VECTOR_PUSH(&live, *spec);
	VECTOR_PUSH(&live, (struct option_spec){ 0 });
	return live;
}

struct error *command_top(int argc, char **argv)
{
	SCOPED(top_options_release)
	struct top_options options = { .watch.feed.interval_ns = 2 * SECOND };
	TRY(backend_by_default(&options.watch.feed.backend));
	SCOPED(analysis_options_release) struct analysis_options shared = DEFAULT_ANALYSIS_OPTIONS;
	shared.is_quiet = true;
	SCOPED(vector_release) spec_vector scope = live_scope_specs();
	const struct option_table tables[] = { { specs, &options },
					       { scope.items, &shared },
					       { 0 } };
	struct operands operands;
	TRY(options_parse(&usage, tables, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	if (operands.count)
		return error_hint(error_new(ERROR_USAGE, "'whywait top' takes no argument"),
				  "choose processes with -p or --comm");
	if (options.watch.feed.interval_ns < 100 * MILLISECOND)
		return error_new(ERROR_USAGE, "--interval must be at least 0.1 seconds");

	AUTO(causes_free) struct causes *causes = NULL;
	TRY(causes_load(&options.cause_files, &causes));
	prctl(PR_SET_NAME, OWN_NAME);
	VECTOR_PUSH(&shared.scope.exclude, OWN_NAME);
	shared.causes = causes;
	return watch_run(&options.watch, &shared);
}
