#include <sys/stat.h>

#include "analyzer/cli/analysis.h"
#include "analyzer/cli/commands.h"
#include "analyzer/output/formats.h"

static const struct format {
	const char *name, *extension;
	void (*write)(const struct result *result, FILE *out);
} formats[] = {
	{ "text", ".txt", write_text },
	{ "json", ".json", write_json },
	{ "dot", ".dot", write_dot },
};

struct report_options {
	const struct format *format;
	const char *output;
};

static struct error *option_format(const char *text, void *field)
{
	ARRAY_EACH(format, formats) {
		if (strcmp(format->name, text) == 0) {
			*(const struct format **)field = format;
			return NULL;
		}
	}
	return error_hint(error_new(ERROR_USAGE, "unknown format '%s'", text),
			  "choose text, json or dot");
}

static const struct option_spec specs[] = {
	{ "format", 0, "text|json|dot", option_format, offsetof(struct report_options, format),
	  "the default goes by FILE's extension, or is text" },
	{ "output", 'o', "FILE", option_word, offsetof(struct report_options, output),
	  "write there instead of to standard output" },
	{ 0 },
};

static const struct usage usage = {
	.command = "whywait report",
	.synopsis = "[INPUT] [OPTION...]",
	.purpose = "Say which wait limits the program. INPUT is a recording "
		   "(default " FORMAT_DEFAULT_PATH "),\n"
		   "perf.data, trace.dat or a trace as text; - is standard input.",
};

static const struct format *format_for(const char *output)
{
	const char *extension = output ? strrchr(output, '.') : NULL;
	ARRAY_EACH(format, formats)
		if (extension && strcmp(format->extension, extension) == 0)
			return format;
	return &formats[0];
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;
	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static struct error *protect_input(const char *input, const char *output)
{
	const char *slash = strrchr(output, '/'), *name = slash ? slash + 1 : output;
	AUTO(free) char *within = text_format("%s/%s", input, name);
	static const char *const stems[] = { FORMAT_META_FILE,
					     FORMAT_SAMPLES_FILE,
					     FORMAT_MARKS_FILE,
					     "cpu",
					     "object-",
					     "debug-",
					     "jit-" };
	bool is_recorded = false;
	ARRAY_EACH(stem, stems)
		is_recorded |= text_starts_with(name, *stem);
	if (is_same_file(input, output) || (is_recorded && is_same_file(within, output)))
		return error_hint(error_new(ERROR_USAGE, "'%s' is the input", output),
				  "give -o another name");
	return NULL;
}

static struct error *write_file(const struct format *format, const struct result *result,
				const char *path)
{
	FILE *out = fopen(path, "we");
	if (!out)
		return error_from_errno("cannot write '%s'", path);
	format->write(result, out);
	bool failed = ferror(out);
	return fclose(out) != 0 || failed ? error_from_errno("cannot write '%s'", path) : NULL;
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
	if (operands.helped)
		return NULL;
	const char *path = NULL;
	TRY(analysis_input_path(&operands, &path));
	bool to_file = options.output && strcmp(options.output, "-") != 0;
	if (to_file)
		TRY(protect_input(path, options.output));

	SCOPED(analysis_release) struct analysis analysis = { 0 };
	TRY(analysis_run(path, &shared, &analysis));
	const struct format *format = options.format ?: format_for(options.output);
	if (to_file)
		return write_file(format, analysis.result, options.output);
	format->write(analysis.result, stdout);
	return NULL;
}
