#include "analyzer/report/requests.h"

#include "analyzer/cli/analysis.h"
#include "analyzer/cli/commands.h"

enum {
	USUAL_LISTED = 10,
	MOST_LISTED = 100000
};

struct requests_options {
	bool as_json;
	struct request_filter filter;
};

static struct error *parse_number(const char *text, long most, long *number_out)
{
	char *end = NULL;
	*number_out = strtol(text, &end, 10);
	return *end || *number_out < 1 || *number_out > most
		       ? error_new(ERROR_USAGE, "'%s' is not a number from 1 to %ld", text, most)
		       : NULL;
}

static struct error *option_port(const char *text, void *field)
{
	long number = 0;
	TRY(parse_number(text, UINT16_MAX, &number));
	*(int32_t *)field = (int32_t)number;
	return NULL;
}

static struct error *option_top(const char *text, void *field)
{
	long number = 0;
	TRY(parse_number(text, MOST_LISTED, &number));
	*(uint64_t *)field = number;
	return NULL;
}

#define FIELD(name) offsetof(struct requests_options, name)

static const struct option_spec specs[] = {
	{ "format", 0, "text|json", option_text_or_json, FIELD(as_json), "the default is text" },
	{ "port", 0, "N", option_port, FIELD(filter.port), "only requests to this TCP port" },
	{ "slower-than", 0, "DURATION", option_instant, FIELD(filter.slower_than_ns),
	  "only those that took longer, such as 20ms" },
	{ "top", 0, "N", option_top, FIELD(filter.most), "how many to list (default 10)" },
	{ 0 },
};

static const struct usage usage = {
	.command = "whywait requests",
	.synopsis = "[INPUT...] [OPTION...]",
	.purpose = "List the slowest requests, each as a chain of steps with times and stacks.\n"
		   "INPUT is as for 'whywait report' (default " FORMAT_DEFAULT_PATH ").",
	.inputs = 1,
};

struct error *command_requests(int argc, char **argv)
{
	struct requests_options options = { .filter.most = USUAL_LISTED };
	SCOPED(analysis_options_release) struct analysis_options shared = DEFAULT_ANALYSIS_OPTIONS;
	const struct option_table tables[] = { { specs, &options },
					       { scope_specs, &shared },
					       { 0 } };
	struct operands operands;
	TRY(options_parse(&usage, tables, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	SCOPED(analysis_release) struct analysis analysis = { 0 };
	TRY(analysis_run_all(analysis_inputs(operands), &shared, &analysis));
	AUTO(slowest_free) struct slowest *slowest = slowest_list(analysis.result, options.filter);
	(options.as_json ? write_requests_json : write_requests_text)(slowest, stdout);
	return NULL;
}
