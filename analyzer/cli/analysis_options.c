/* The options that analysing commands share. */
#include "analyzer/cli/analysis.h"
#include "analyzer/cli/changes.h"
#include "analyzer/report/latency.h"
#include "common/units.h"

#define FIELD(name) offsetof(struct analysis_options, name)

static struct error *option_grouping(const char *text, void *field)
{
	bool is_none = strcasecmp(text, "none") == 0;
	if (!is_none && strcasecmp(text, "auto") != 0)
		return error_hint(error_new(ERROR_USAGE, "unknown grouping '%s'", text),
				  "choose auto or none");
	*(enum grouping *)field = is_none ? GROUPING_NONE : GROUPING_AUTO;
	return NULL;
}

static struct error *option_link_speed(const char *text, void *field)
{
	const char *equals = strrchr(text, '=');
	char *end = NULL;
	double megabits = equals ? strtod(equals + 1, &end) : 0;
	if (!end || *end || equals == text || !(megabits > 0 && megabits < 1e12))
		return error_new(ERROR_USAGE, "'%s' is not of the form eth0=1000", text);
	struct link_speed speed = { span_copy((struct span){ text, equals - text }),
				    1e6 * megabits };
	VECTOR_PUSH(&((struct timeline_options *)field)->link_speeds, speed);
	return NULL;
}

const struct option_spec scope_specs[] = {
	{ "pid", 'p', "PID,...", option_host_pids, FIELD(scope.pids),
	  "look at these processes, not the saved target" },
	{ "comm", 0, "GLOB", option_words, FIELD(scope.comms),
	  "look at threads or processes with this name" },
	{ "all", 0, NULL, option_switch, FIELD(scope.all), "look at everything" },
	{ "focus", 0, "GLOB", option_words, FIELD(scope.focus), "whose progress counts" },
	{ "exclude", 0, "GLOB", option_words, FIELD(scope.exclude),
	  "put these outside, such as a load generator" },
	{ "from", 0, "TIME", option_instant, FIELD(timeline.from_ns), "skip what came before" },
	{ "to", 0, "TIME", option_instant, FIELD(timeline.to_ns), "skip what came after" },
	{ "symbols", 0, "DIR", option_words, FIELD(symbols.folders),
	  "look for binaries and debug files here too" },
	{ "salvage", 0, NULL, option_switch, FIELD(salvage),
	  "read a damaged recording as far as it goes" },
	{ 0 },
};

const struct option_spec graph_specs[] = {
	{ "group", 0, "auto|none", option_grouping, FIELD(grouping),
	  "whether like threads share a vertex" },
	{ "min-edge", 0, "PERCENT", option_percent, FIELD(result.drop_below),
	  "knots ignore edges lighter than this (default 1)" },
	{ "refine-to", 0, "PERCENT", option_percent, FIELD(result.refine_up_to),
	  "knots keep edges heavier than this (default 20)" },
	{ "what-if", 0, "GROUP[:WHAT]=F", option_change, FIELD(result.changes),
	  "predict the gain if that took F of its time" },
	{ "what-if-workers", 0, "GROUP=N", option_workers, FIELD(result.staffing),
	  "predict the gain with N workers, or a pool of N" },
	{ "what-if-unlocked", 0, "GROUP", option_unlocked, FIELD(result.staffing),
	  "predict the gain if they did not queue at their lock" },
	{ "policy", 0, "NAME=VALUE", option_policy, FIELD(policy),
	  "move one of the thresholds of --list-policy" },
	{ "link-speed", 0, "NAME=MBIT", option_link_speed, FIELD(timeline),
	  "an interface's capacity, in Mbit/s" },
	{ 0 },
};

void analysis_options_release(struct analysis_options *options)
{
	host_pids_release(&options->scope.pids);
	free(options->scope.comms.items);
	free(options->scope.focus.items);
	free(options->scope.exclude.items);
	changes_release(&options->result.changes);
	free(options->result.staffing.group);
	free(options->symbols.folders.items);
	VECTOR_EACH(speed, &options->timeline.link_speeds)
		free(speed->interface);
	free(options->timeline.link_speeds.items);
}

struct error *analysis_input_path(const struct operands *operands, const char **path_out)
{
	if (operands->count > 1)
		return error_new(ERROR_USAGE, "there is more than one input: '%s' and '%s'",
				 operands->words[0], operands->words[1]);
	*path_out = operands->count ? operands->words[0] : FORMAT_DEFAULT_PATH;
	return NULL;
}

static void add_words(char **arguments, const char *option, const word_vector *words)
{
	VECTOR_EACH(word, words) {
		AUTO(free) char *quoted = text_for_shell(*word);
		text_append(arguments, " %s %s", option, quoted);
	}
}

struct operands analysis_inputs(struct operands operands)
{
	static char *const usual[] = { FORMAT_DEFAULT_PATH, NULL };
	return operands.count ? operands : (struct operands){ (char **)usual, .count = 1 };
}

static void add_word(char **arguments, const char *lead, const char *word)
{
	AUTO(free) char *quoted = text_for_shell(word);
	text_append(arguments, " %s%s", lead, quoted);
}

char *analysis_as_arguments(struct operands inputs, const struct analysis_options *options)
{
	char *arguments = text_copy("");
	for (int i = 0; i < inputs.count; i++)
		if (inputs.count > 1 || strcmp(inputs.words[i], FORMAT_DEFAULT_PATH) != 0)
			add_word(&arguments, "", inputs.words[i]);
	VECTOR_EACH(pid, &options->scope.pids.plain)
		text_append(&arguments, " -p %d", *pid);
	VECTOR_EACH(word, &options->scope.pids.of_hosts)
		add_word(&arguments, "-p ", *word);
	add_words(&arguments, "--comm", &options->scope.comms);
	add_words(&arguments, "--focus", &options->scope.focus);
	add_words(&arguments, "--exclude", &options->scope.exclude);
	add_words(&arguments, "--symbols", &options->symbols.folders);
	if (options->timeline.from_ns)
		text_append(&arguments, " --from %.12g", to_seconds(options->timeline.from_ns));
	if (options->timeline.to_ns != INT64_MAX)
		text_append(&arguments, " --to %.12g", to_seconds(options->timeline.to_ns));
	text_append(&arguments, "%s%s", options->scope.all ? " --all" : "",
		    options->salvage ? " --salvage" : "");
	return arguments;
}

struct error *option_text_or_json(const char *text, void *field)
{
	*(bool *)field = strcasecmp(text, "json") == 0;
	if (!*(bool *)field && strcasecmp(text, "text") != 0)
		return error_hint(error_new(ERROR_USAGE, "unknown format '%s'", text),
				  "choose text or json");
	return NULL;
}

struct error *option_latency_order(const char *text, void *field)
{
	for (enum latency_order order = 0; order < LATENCY_ORDER_COUNT; order++) {
		if (strcasecmp(latency_order_name(order), text) == 0) {
			*(enum latency_order *)field = order;
			return NULL;
		}
	}
	return error_hint(error_new(ERROR_USAGE, "unknown order '%s'", text),
			  "choose total, max, avg or count");
}
