/* The small parsers of text: rules for causes, a JIT's map, symbol names, and options. */
#include <fcntl.h>

#include "analyzer/cli/analysis.h"
#include "analyzer/symbols/jit.h"
#include "analyzer/symbols/symbol_table.h"
#include "analyzer/waits/causes.h"
#include "recorder/config.h"
#include "tests/fuzz/targets.h"

static void as_rules(const char *text)
{
	word_vector files = { (const char *[]){ "jit-1" }, 1, 1 };
	AUTO(causes_free) struct causes *causes = NULL;
	AUTO(error_free) struct error *err = causes_load(&files, &causes);
	struct frame frames[] = { { .function = "pipe_read", .in_kernel = true },
				  { .function = text, .is_named = true } };
	if (!err)
		causes_match(causes, &(frame_vector){ frames, ARRAY_SIZE(frames), 0 }, "read");
}

static void as_names(const char *text)
{
	AUTO(close) int folder_fd = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	SCOPED(names_release) struct names names = { 0 };
	const struct recording recording = { .folder_fd = folder_fd };
	SCOPED(jit_maps_release)
	struct jit_maps maps = { .recording = &recording, .names = &names };
	jit_name(&maps, 1, 0x1000);
	symbol_plain_name(&names, text);
	free(text_printable(text));
	free(text_for_shell(text));
}

static void as_options(char *text)
{
	SCOPED(vector_release) VECTOR(char *) argv = { 0 };
	while (text)
		VECTOR_PUSH(&argv, strsep(&text, " "));
	VECTOR_PUSH(&argv, NULL);
	SCOPED(config_release) struct config config = { 0 };
	error_free(config_parse((int)argv.count - 1, argv.items, &config));
	SCOPED(analysis_options_release) struct analysis_options options = DEFAULT_ANALYSIS_OPTIONS;
	const struct option_table tables[] = { { scope_specs, &options },
					       { graph_specs, &options },
					       { 0 } };
	error_free(options_parse(&(struct usage){ "", "", "", .inputs = 1 }, tables,
				 (int)argv.count - 1, argv.items, &(struct operands){ 0 }));
}

void fuzz_settings(struct span input)
{
	save_file("jit-1", input);
	AUTO(free) char *text = span_copy(input);
	as_rules(text);
	as_names(text);
	as_options(text);
}
