#include "analyzer/cli/analysis.h"
#include "analyzer/cli/commands.h"
#include "analyzer/cli/report_formats.h"
#include "analyzer/convert/destination.h"

struct report_options {
	const struct report_format *format;
	const char *output; /* NULL for standard output. */
	enum profile_kind profile;
	bool lists_policy;
};

static struct error *option_profile(const char *text, void *field)
{
	bool is_path = strcasecmp(text, "path") == 0;
	if (!is_path && strcasecmp(text, "waits") != 0)
		return error_hint(error_new(ERROR_USAGE, "unknown profile '%s'", text),
				  "choose path or waits");
	*(enum profile_kind *)field = is_path ? PROFILE_PATH : PROFILE_WAITS;
	return NULL;
}

#define FIELD(name) offsetof(struct report_options, name)

static const struct option_spec specs[] = {
	{ "format", 0, "FORMAT", option_report_format, FIELD(format), REPORT_FORMAT_NAMES },
	{ "output", 'o', "FILE", option_word, FIELD(output),
	  "write there, in the format of its extension" },
	{ "profile", 0, "path|waits", option_profile, FIELD(profile),
	  "for folded and pprof: the critical path, or all waits" },
	{ "list-policy", 0, NULL, option_switch, FIELD(lists_policy),
	  "print the thresholds that the answer goes by" },
	{ 0 },
};

static const struct usage usage = {
	.command = "whywait report",
	.synopsis = "[INPUT...] [OPTION...]",
	.purpose = "Say which wait limits the program. INPUT is a recording "
		   "(default " FORMAT_DEFAULT_PATH "),\n"
		   "perf.data, trace.dat or a trace as text, also in a tar or zip; - is standard "
		   "input.\nRecordings of several hosts, or the folder that holds them, give one "
		   "answer.",
	.inputs = 1,
};

static struct error *protect_input(const char *input, const char *output)
{
	AUTO(free) char *place = realpath(output, NULL);
	const char *name = basename(place ?: output);
	AUTO(free) char *within = text_format("%s/%s", input, name);
	static const char *const stems[] = { FORMAT_META_FILE,
					     FORMAT_SAMPLES_FILE,
					     FORMAT_MARKS_FILE,
					     FORMAT_HOSTS_FILE,
					     "cpu",
					     "object-",
					     "debug-",
					     "jit-" };
	bool is_recorded = false;
	ARRAY_EACH(stem, stems)
		is_recorded |= text_starts_with(name, *stem);
	if (destination_is_input(output, input) ||
	    (is_recorded && destination_is_input(output, within)))
		return error_hint(error_new(ERROR_USAGE, "'%s' is the input", output),
				  "give -o another name");
	return NULL;
}

/* A path may have stood for recordings within it. */
static struct error *protect_inputs_read(const struct analysis *analysis, const char *output)
{
	VECTOR_EACH(host, &analysis->roster.hosts)
		TRY(protect_input(host->path, output));
	return analysis->input ? protect_input(analysis->input->source->path, output) : NULL;
}

static struct error *write_to(const struct report_format *format, const struct report *report,
			      FILE *out)
{
	if (format->is_binary && isatty(fileno(out)))
		return error_hint(error_new(ERROR_USAGE, "%s is binary, and not for a terminal",
					    format->name),
				  "add -o report%s", format->extensions[0]);
	return format->write(report, out);
}

static struct error *write_report(const struct report_options *options, const struct report *report)
{
	const char *path = options->output;
	if (!path)
		return write_to(options->format, report, stdout);
	SCOPED(destination_release) struct destination destination = DESTINATION_AT(path);
	TRY(destination_open(&destination));
	TRY(write_to(options->format, report, destination.file));
	return destination_finish(&destination);
}

static struct error *present(const struct report_options *options, const struct result *result,
			     const char *same)
{
	AUTO(latency_free) struct latency *latency = NULL;
	if (options->format->lists_causes)
		latency = latency_make(result->graph, result->in_scope);
	AUTO(slowest_free) struct slowest *slowest = NULL;
	if (options->format->list_requests)
		slowest = options->format->list_requests(result);
	SCOPED(next_step_release) struct next_step next_step = words_next_step(result, same);
	TRY(write_report(options, &(struct report){ result, next_step, options->profile, latency,
						    slowest }));
	if (!options->format->hides_warnings)
		return NULL;
	SCOPED(warnings_release) warning_vector warnings = words_warnings(result, NULL);
	VECTOR_EACH(warning, &warnings)
		say("warning: %s", warning->message);
	AUTO(free) char *summary = words_summary(result, result->findings.items);
	if (options->profile == PROFILE_PATH && !result->findings.items[0].limits.count)
		say("warning: %s Try --profile waits.", summary);
	return NULL;
}

struct error *command_report(int argc, char **argv)
{
	struct report_options options = { 0 };
	SCOPED(analysis_options_release) struct analysis_options shared = DEFAULT_ANALYSIS_OPTIONS;
	const struct option_table tables[] = {
		{ specs, &options }, { scope_specs, &shared }, { graph_specs, &shared }, { 0 }
	};
	struct operands operands;
	TRY(options_parse(&usage, tables, argc, argv, &operands));
	if (options.lists_policy)
		policy_write(&shared.policy, stdout);
	if (operands.helped || options.lists_policy)
		return NULL;
	struct operands inputs = analysis_inputs(operands);
	if (options.output && strcmp(options.output, "-") == 0)
		options.output = NULL;
	for (int i = 0; options.output && i < inputs.count; i++)
		TRY(protect_input(inputs.words[i], options.output));
	options.format = options.format ?: report_format_for(options.output);
	shared.result.route = options.format->route;

	SCOPED(analysis_release) struct analysis analysis = { 0 };
	TRY(analysis_run_all(inputs, &shared, &analysis));
	if (options.output)
		TRY(protect_inputs_read(&analysis, options.output));
	AUTO(free) char *same = analysis_as_arguments(inputs, &shared);
	return present(&options, analysis.result, same);
}
