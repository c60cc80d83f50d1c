/* The options that analysing commands share, and the run through the stages. */
#pragma once

#include "analyzer/findings/result.h"
#include "analyzer/hosts/join.h"

struct analysis_options {
	struct scope scope;
	struct timeline_options timeline;
	enum grouping grouping;
	struct result_options result;
	struct policy policy;
	struct causes *causes; /* Borrowed; NULL for the built-in rules. */
	struct symbol_options symbols;
	bool salvage;
	bool is_quiet; /* Shows no progress, and waits for no download. */
};

#define DEFAULT_ANALYSIS_OPTIONS                                                                 \
	{                                                                                        \
		.timeline.to_ns = INT64_MAX,                                                     \
		.result = { .drop_below = 0.01, .refine_up_to = 0.20 }, .policy = DEFAULT_POLICY \
	}

/* Both fill a struct analysis_options. */
extern const struct option_spec scope_specs[], graph_specs[];

/* Sets an enum latency_order. */
struct error *option_latency_order(const char *text, void *field);
/* Sets a bool for json. */
struct error *option_text_or_json(const char *text, void *field);
void analysis_options_release(struct analysis_options *options);

struct analysis {
	struct input *input; /* NULL if there are several: the next two then stand for it. */
	struct roster roster;
	struct joined joined;
	struct timeline *timeline;
	struct symbol_options symbol_options;
	struct samples *samples;
	struct error *samples_error;
	struct causes *causes, *own_causes;
	struct sample_index *index;
	struct selection selection;
	struct groups groups;
	struct waits *waits;
	struct graph *graph;
	struct result *result;
};

/* The INPUT operand, or the default. */
struct error *analysis_input_path(const struct operands *operands, const char **path_out)
	MUST_CHECK;
/* The same for a command that takes several. */
struct operands analysis_inputs(struct operands operands);
/* The inputs and the scope as shell words, each after a space. The caller frees them. */
char *analysis_as_arguments(struct operands inputs, const struct analysis_options *options);
/* Release the analysis even on failure. */
struct error *analysis_run(const char *path, const struct analysis_options *options,
			   struct analysis *analysis) MUST_CHECK;
struct error *analysis_run_all(struct operands inputs, const struct analysis_options *options,
			       struct analysis *analysis) MUST_CHECK;
void analysis_release(struct analysis *analysis);
