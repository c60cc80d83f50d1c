#include "analyzer/report/latency.h"

#include "analyzer/cli/analysis.h"
#include "analyzer/cli/commands.h"

struct latency_options {
	bool as_json, list_causes;
	enum latency_order order;
	word_vector rule_files;
};

#define FIELD(name) offsetof(struct latency_options, name)

static const struct option_spec specs[] = {
	{ "format", 0, "text|json", option_text_or_json, FIELD(as_json), "the default is text" },
	{ "sort", 0, "ORDER", option_latency_order, FIELD(order),
	  "total (the default), max, avg or count" },
	{ "causes", 0, "FILE", option_words, FIELD(rule_files),
	  "more rules, which win over the built-in ones" },
	{ "list-causes", 0, NULL, option_switch, FIELD(list_causes), "print the built-in rules" },
	{ 0 },
};

static const struct usage usage = {
	.command = "whywait latency",
	.synopsis = "[INPUT...] [OPTION...]",
	.purpose = "List the causes of waiting, with count, maximum, average and total.\n"
		   "INPUT is as for 'whywait report' (default " FORMAT_DEFAULT_PATH ").",
	.inputs = 1,
};

static void latency_options_release(struct latency_options *options)
{
	free(options->rule_files.items);
}

struct error *command_latency(int argc, char **argv)
{
	SCOPED(latency_options_release) struct latency_options options = { 0 };
	SCOPED(analysis_options_release) struct analysis_options shared = DEFAULT_ANALYSIS_OPTIONS;
	const struct option_table tables[] = { { specs, &options },
					       { scope_specs, &shared },
					       { 0 } };
	struct operands operands;
	TRY(options_parse(&usage, tables, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	AUTO(causes_free) struct causes *causes = NULL;
	TRY(causes_load(&options.rule_files, &causes));
	if (options.list_causes) {
		fputs(causes_built_in(), stdout);
		return NULL;
	}

	shared.causes = causes;
	SCOPED(analysis_release) struct analysis analysis = { 0 };
	TRY(analysis_run_all(analysis_inputs(operands), &shared, &analysis));
	AUTO(latency_free)
	struct latency *latency = latency_make(analysis.graph, analysis.result->in_scope);
	latency_sort(latency, options.order);
	(options.as_json ? write_latency_json : write_latency_text)(latency, analysis.result,
								    stdout);
	return NULL;
}
