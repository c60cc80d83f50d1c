#include "analyzer/formats/printouts.h"

#include <regex.h>

#include "common/memory.h"

#define GIVE_PERF_DATA "give the perf.data that it was made from"
#define GIVE_RECORDING "give the recording that it was made from"
#define RECORD "record the program with: sudo whywait record -- COMMAND"

static const struct printout {
	const char *pattern; /* Of any one line. */
	const char *what, *way;
} printouts[] = {
	{ "wait time +sch delay|^(Runtime|Wait-time) summary",
	  "the output of 'perf sched timehist'", GIVE_PERF_DATA },
	{ "Task +\\| +Runtime ms", "the output of 'perf sched latency'", GIVE_PERF_DATA },
	{ "[0-9] secs [A-Z][0-9]+ => ", "the output of 'perf sched map'", GIVE_PERF_DATA },
	{ "^# (Total Lost Samples|Samples: .* of event|Overhead |Children )",
	  "the output of 'perf report'",
	  GIVE_PERF_DATA ", if that has scheduler events; or " RECORD },
	{ "Performance counter stats for", "the output of 'perf stat'", RECORD },
	{ "^1\\. [A-Z]+: |^Waits of |^Before: |"
	  "^ *\"schema\": |<title>whywait",
	  "a report of whywait's, not a trace", GIVE_RECORDING },
	{ "^# tracer: function_graph", "the output of the function_graph tracer", RECORD },
	{ "\xc2\xa0.*sched_", "trace text with no-break spaces, as from a web page",
	  "give the original, or mend it: sed 's/\\xc2\\xa0/ /g' FILE | whywait report -" },
	{ "sched_(switch|waking|wakeup):",
	  "trace text that lacks a column: each event needs its thread's id, its CPU and its time "
	  "in seconds",
	  "give the binary file, or print it with the default columns of 'perf script' or "
	  "'trace-cmd report'" },
	{ " (cpu-clock|task-clock|cycles)[:a-zA-Z]*: ",
	  "a list of CPU samples, with no scheduler events at all", RECORD },
	{ "^ *[0-9.?]+ \\( *[0-9.]* *(ms)?\\): ", "the output of 'perf trace'", RECORD },
	{ "^(\\[pid +[0-9]+\\] |[0-9]+ +)?( *[0-9:.]+ )?[a-z_0-9]+\\(.*\\) += [-0-9?]|"
	  "^% time +seconds +usecs/call",
	  "the output of strace, which does not show who ends a wait", RECORD },
};

static bool matches(const char *pattern, const char *text)
{
	regex_t compiled;
	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
		return false;
	bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
	regfree(&compiled);
	return found;
}

struct error *printout_refuse(const char *head)
{
	ARRAY_EACH(printout, printouts)
		if (matches(printout->pattern, head))
			return error_hint(error_new(ERROR_BAD_TRACE, "it is %s", printout->what),
					  "%s", printout->way);
	return NULL;
}
