#include "analyzer/symbols/bundle.h"

#include <sys/stat.h>

#include "analyzer/cli/analysis.h"
#include "analyzer/cli/commands.h"
#include "common/units.h"

static const struct option_spec specs[] = {
	{ "symbols", 0, "DIR", option_words, offsetof(struct symbol_options, folders),
	  "also look there for binaries and debug files" },
	{ "salvage", 0, NULL, option_switch, offsetof(struct symbol_options, salvage),
	  "read a damaged recording as far as it goes" },
	{ 0 },
};

static const struct usage usage = {
	.command = "whywait bundle",
	.synopsis = "[INPUT] [OPTION...]",
	.purpose = "Copy the binaries and debug files that a recording's stacks need into it,\n"
		   "so that it can be read on another machine.",
};

/* A recording chooses what is copied, so it must not borrow anyone else's right to read. */
static struct error *check_owner(const struct input *input)
{
	struct stat status;
	if (fstat(input->facts.recording->folder_fd, &status) != 0)
		return error_from_errno("cannot read '%s'", input->path);
	if (status.st_uid != geteuid())
		return error_hint(
			error_new(ERROR_SYSTEM, "'%s' belongs to another user", input->path),
			"run this as its owner, without sudo");
	return NULL;
}

static struct error *bundle(const char *path, const struct symbol_options *options)
{
	AUTO(input_close) struct input *input = NULL;
	TRY(input_open(path, options->salvage, &input));
	if (!input->facts.recording)
		return error_hint(
			error_new(ERROR_BAD_TRACE, "'%s' is not one of whywait's recordings", path),
			"for perf.data, see 'perf archive'");
	if (input->source->unpacked.path)
		return error_hint(error_new(ERROR_USAGE,
					    "'%s' is an archive, and nothing can be added to one",
					    path),
				  "unpack it, and give the folder");
	AUTO(samples_free) struct samples *samples = NULL;
	TRY(samples_load(input, options, &samples));
	VECTOR_EACH(warning, &samples->warnings)
		say("warning: %s", warning->message);
	if (!samples->all.count) {
		say("'%s' has no stacks, so it needs no other files", path);
		return NULL;
	}
	TRY(check_owner(input));
	struct bundle_totals totals = { 0 };
	TRY(bundle_files(samples, &totals));
	say("added %zu file%s (%s) to '%s'", totals.added, plural(totals.added),
	    show_size(totals.bytes).text, path);
	if (totals.missing)
		say("binaries not found: %zu; give a folder that holds them with --symbols",
		    totals.missing);
	if (totals.missing_of_others)
		say("binaries of other, nearly idle programs not found: %zu",
		    totals.missing_of_others);
	return NULL;
}

struct error *command_bundle(int argc, char **argv)
{
	/* Its folders come first, and are all that it owns. */
	SCOPED(vector_release)
	struct symbol_options options = { .may_fetch = true, .needs_relevance = true };
	struct operands operands;
	TRY(options_parse(&usage, (struct option_table[]){ { specs, &options }, { 0 } }, argc, argv,
			  &operands));
	if (operands.helped)
		return NULL;
	const char *path = NULL;
	TRY(analysis_input_path(&operands, &path));
	return bundle(path, &options);
}
