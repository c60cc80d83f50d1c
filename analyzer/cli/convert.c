#include "analyzer/convert/convert.h"

#include <signal.h>

#include "analyzer/cli/commands.h"
#include "analyzer/convert/destination.h"
#include "analyzer/formats/content.h"
#include "analyzer/formats/input_source.h"
#include "common/options.h"

struct convert_request {
	struct convert_options options;
	const char *output, *form;
};

#define FIELD(name) offsetof(struct convert_request, name)

static const struct option_spec specs[] = {
	{ "output", 'o', "OUTPUT", option_word, FIELD(output), "where to write" },
	{ "to", 0, "perf|proto", option_word, FIELD(form),
	  "the default is the input's own format" },
	{ "scrub", 0, NULL, option_switch, FIELD(options.scrubs),
	  "replace addresses and names, and drop stack memory" },
	{ "keep-names", 0, NULL, option_switch, FIELD(options.keeps_names),
	  "let --scrub replace only the addresses" },
	{ "symbols", 0, "DIR", option_words, FIELD(options.symbols.folders),
	  "look here too for the binaries that unwind a recording" },
	{ "salvage", 0, NULL, option_switch, FIELD(options.symbols.salvage),
	  "convert a damaged perf.data as far as it goes" },
	{ 0 },
};

static const struct usage usage = {
	.command = "whywait convert",
	.synopsis = "INPUT -o OUTPUT [OPTION...]",
	.purpose = "Write any variant of perf.data as a normal one, or as protobuf and back.\n"
		   "Scrubbing makes that, or one of whywait's recordings, safe to share.",
};

static void request_release(struct convert_request *request)
{
	free(request->options.symbols.folders.items);
}

static struct error *check(const struct convert_request *request, const struct operands *operands)
{
	if (operands->count != 1 || !request->output)
		return error_hint(error_new(ERROR_USAGE, "convert takes one input, and -o"),
				  "whywait convert perf.data -o shared.data --scrub");
	if (request->form && strcasecmp(request->form, "perf") != 0 &&
	    strcasecmp(request->form, "proto") != 0)
		return error_hint(error_new(ERROR_USAGE, "unknown format '%s'", request->form),
				  "choose perf or proto");
	if (request->options.keeps_names && !request->options.scrubs)
		return error_new(ERROR_USAGE, "--keep-names goes with --scrub");
	return NULL;
}

static struct error *convert_folder(const struct input_source *source, const char *input,
				    const struct convert_request *request,
				    struct destination *destination)
{
	if (request->form)
		return error_hint(
			error_new(ERROR_USAGE, "--to is for perf.data, and this is a folder"),
			"leave it out to copy or scrub a recording");
	TRY(destination_open_folder(destination, input));
	return convert_recording(source->path, &request->options, destination->folder.fd);
}

static struct error *convert_file(const struct input_source *source, const char *input,
				  const struct convert_request *request,
				  struct destination *destination)
{
	struct stream *stream = source->stream;
	enum content content;
	TRY(content_of(stream, &content));
	if (content != CONTENT_PERF && content != CONTENT_PROTO)
		return stream_take_failure(stream)
			       ?: error_hint(
					  error_new(ERROR_BAD_TRACE, "it is neither perf.data nor "
								     "one of whywait's recordings"),
					  "the other commands read trace.dat and text as they are");
	TRY(destination_open_private(destination, input));
	AUTO(perf_file_close) struct perf_file *file = NULL;
	TRY(perf_file_read(stream, content == CONTENT_PROTO, request->options.symbols.salvage,
			   &file));
	if (file->damage)
		say("warning: %s; only what came before is converted", file->damage->message);
	else if (file->is_unfinished)
		say("warning: the file is incomplete: perf was killed or is still running");
	bool to_proto =
		request->form ? strcasecmp(request->form, "proto") == 0 : content == CONTENT_PROTO;
	return (to_proto ? convert_to_proto : convert_to_perf)(file, &request->options,
							       destination->file);
}

static struct error *convert(const char *path, const struct convert_request *request,
			     struct destination *destination)
{
	AUTO(input_source_close) struct input_source *source = NULL;
	TRY(input_source_open(path, request->options.symbols.salvage, &source));
	if (source->damage)
		say("warning: %s; only what came before is converted", source->damage->message);
	const char *input = source->unpacked.path ? path : source->path;
	return (source->stream ? convert_file : convert_folder)(source, input, request,
								destination);
}

struct error *command_convert(int argc, char **argv)
{
	SCOPED(request_release) struct convert_request request = { 0 };
	struct operands operands;
	TRY(options_parse(&usage, (struct option_table[]){ { specs, &request }, { 0 } }, argc, argv,
			  &operands));
	if (operands.helped)
		return NULL;
	TRY(check(&request, &operands));
	/* Past a limit on file sizes, the write must fail so that we can clean up. */
	signal(SIGXFSZ, SIG_IGN);
	const char *path = operands.words[0];
	SCOPED(destination_release) struct destination destination = DESTINATION_AT(request.output);
	struct error *err = convert(path, &request, &destination);
	return err ? error_wrap(err, "cannot convert '%s'", path)
		   : destination_finish(&destination);
}
