#include "analyzer/report/diff.h"

#include <string.h>

#include "analyzer/cli/analysis.h"
#include "analyzer/cli/commands.h"

static const struct option_spec specs[] = {
	{ "format", 0, "text|json", option_text_or_json, 0, "the default is text" },
	{ 0 },
};

static const struct usage usage = {
	.command = "whywait diff",
	.synopsis = "BEFORE AFTER [OPTION...]",
	.purpose = "Say what a change did: whether the bottleneck is another, what moved, and the\n"
		   "change in throughput and in the requests' p50 and p99. Options apply to both.\n"
		   "For several hosts give two folders, or the recordings before and then those "
		   "after.",
	.inputs = SIDES,
};

struct error *command_diff(int argc, char **argv)
{
	bool as_json = false;
	SCOPED(analysis_options_release) struct analysis_options shared = DEFAULT_ANALYSIS_OPTIONS;
	const struct option_table tables[] = { { specs, &as_json },
					       { scope_specs, &shared },
					       { 0 } };
	struct operands operands;
	TRY(options_parse(&usage, tables, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	if (!operands.count || operands.count % SIDES)
		return error_hint(
			error_new(ERROR_USAGE, "diff takes two inputs, not %d", operands.count),
			"the recorder keeps the one before: whywait diff " FORMAT_DEFAULT_PATH
			".old " FORMAT_DEFAULT_PATH);
	if (strcmp(operands.words[BEFORE], "-") == 0 && strcmp(operands.words[AFTER], "-") == 0)
		return error_new(ERROR_USAGE, "only one input can be standard input");
	SCOPED(analysis_release) struct analysis before = { 0 };
	SCOPED(analysis_release) struct analysis after = { 0 };
	int each = operands.count / SIDES;
	struct error *err = analysis_run_all((struct operands){ operands.words, .count = each },
					     &shared, &before);
	if (err)
		return error_wrap(err, "BEFORE");
	if ((err = analysis_run_all((struct operands){ operands.words + each, .count = each },
				    &shared, &after)))
		return error_wrap(err, "AFTER");
	AUTO(comparison_free)
	struct comparison *comparison = comparison_make(before.result, after.result);
	(as_json ? write_diff_json : write_diff_text)(comparison, stdout);
	return NULL;
}
