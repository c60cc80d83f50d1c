#include "analyzer/report/dump.h"

#include "analyzer/cli/analysis.h"
#include "analyzer/cli/commands.h"
#include "analyzer/input/naming.h"
#include "analyzer/report/dump_messages.h"
#include "analyzer/report/dump_stacks.h"
#include "common/units.h"

struct dump_options {
	bool as_json, salvage, stacks;
	pid_vector pids;
};

static void options_release(struct dump_options *options)
{
	free(options->pids.items);
}

static const struct option_spec specs[] = {
	{ "format", 0, "text|json", option_text_or_json, offsetof(struct dump_options, as_json),
	  "json gives one object a line" },
	{ "salvage", 0, NULL, option_switch, offsetof(struct dump_options, salvage),
	  "read a damaged recording as far as it goes" },
	{ "stacks", 0, NULL, option_switch, offsetof(struct dump_options, stacks),
	  "list the sampled stacks and tasks in place of the events" },
	{ "pid", 'p', "PID,...", option_pids, offsetof(struct dump_options, pids),
	  "list the stacks of these processes only" },
	{ 0 },
};

static const struct usage usage = {
	.command = "whywait dump",
	.synopsis = "[INPUT...] [OPTION...]",
	.purpose = "List the events in time order, one a line: time, CPU, current thread, context, "
		   "event.\nFor perf.data: each sample, with its object, offset, call chain and "
		   "branches.\nFor several hosts: their clocks, and each message between them.",
};

static struct error *dump(struct input *input, bool as_json)
{
	SCOPED(naming_release) struct naming naming = { .recording = input->facts.recording };
	while (!ferror(stdout)) {
		struct event event;
		bool more;
		TRY(input_next(input, &event, &more));
		if (!more)
			break;
		naming_fill(&naming, &event);
		const struct sample_details *details =
			input->describe ? input->describe(input) : NULL;
		if (details || !input->describe)
			(as_json ? write_event_json : write_event_text)(&event, details, stdout);
	}
	if (input->describe && input->facts.lost)
		say("warning: %s sample%s lost", show_count(input->facts.lost).text,
		    input->facts.lost == 1 ? " was" : "s were");
	VECTOR_EACH(warning, &input->facts.warnings)
		say("warning: %s", warning->message);
	return NULL;
}

static struct error *dump_stacks(struct input *input, const struct dump_options *options)
{
	struct event event;
	for (bool more = input->stacks_come_last; more;)
		TRY(input_next(input, &event, &more));
	struct symbol_options symbols = { .salvage = options->salvage, .may_fetch = true };
	AUTO(samples_free) struct samples *samples = NULL;
	TRY(samples_load(input, &symbols, &samples));
	write_stacks_as_taken(samples, &options->pids, options->as_json, stdout);
	return NULL;
}

static struct error *dump_one(const char *path, const struct dump_options *options)
{
	AUTO(input_close) struct input *input = NULL;
	TRY(input_open(path, options->salvage, &input));
	return options->stacks ? dump_stacks(input, options) : dump(input, options->as_json);
}

static struct error *dump_hosts(char *const *paths, size_t count,
				const struct dump_options *options)
{
	SCOPED(roster_release) struct roster roster = { 0 };
	TRY(roster_make(paths, count, options->salvage, &roster));
	if (roster.hosts.count == 1) {
		VECTOR_EACH(warning, &roster.warnings)
			say("warning: %s", warning->message);
		return dump_one(roster.hosts.items[0].path, options);
	}
	if (options->stacks)
		return error_hint(error_new(ERROR_USAGE, "--stacks lists those of one host"),
				  "give one recording, such as '%s'", roster.hosts.items[0].given);
	AUTO(messages_free) struct messages *messages = NULL;
	TRY(messages_find(&roster, options->salvage, &messages));
	write_messages(messages, options->as_json, stdout);
	VECTOR_EACH(warning, &messages->warnings)
		say("warning: %s", warning->message);
	return NULL;
}

struct error *command_dump(int argc, char **argv)
{
	SCOPED(options_release) struct dump_options options = { 0 };
	struct operands operands;
	TRY(options_parse(&usage, (struct option_table[]){ { specs, &options }, { 0 } }, argc, argv,
			  &operands));
	if (operands.helped)
		return NULL;
	if (options.pids.count && !options.stacks)
		return error_new(ERROR_USAGE, "-p goes only with --stacks");
	struct operands inputs = analysis_inputs(operands);
	if (roster_is_needed(inputs.words, inputs.count))
		return dump_hosts(inputs.words, inputs.count, &options);
	return dump_one(inputs.words[0], &options);
}
