/* The run through the stages, from one input or several. */
#include "analyzer/cli/analysis.h"

#include "analyzer/cli/changes.h"
#include "analyzer/cli/meter.h"
#include "analyzer/timeline/full_names.h"
#include "common/side_task.h"
#include "common/units.h"

static void look_causes_up(struct analysis *analysis)
{
	causes_forget(analysis->causes);
	for (size_t i = 0; analysis->samples && i < analysis->samples->all.count; i++) {
		const struct sample *sample = &analysis->samples->all.items[i];
		if (sample->kind != SAMPLE_CPU && sample->kind != SAMPLE_WAKER &&
		    sample->stack != NO_INDEX)
			causes_of(analysis->causes, analysis->samples->stacks, sample->stack);
	}
}

static void *load_samples(void *argument)
{
	struct analysis *analysis = argument;
	analysis->samples_error =
		samples_load(analysis->input, &analysis->symbol_options, &analysis->samples);
	look_causes_up(analysis);
	return NULL;
}

/* Stacks are unwound, and looked up in the table of causes, while the events are read. */
static struct error *read_input(const struct analysis_options *options, struct meter *meter,
				struct analysis *analysis)
{
	SCOPED(side_task_finish) struct side_task unwinding = { 0 };
	if (!analysis->input->stacks_come_last)
		side_task_start(&unwinding, load_samples, analysis);
	const struct input_facts *facts = &analysis->input->facts;
	if (facts->metadata->complete)
		meter->length_ns = facts->metadata->end_ns - facts->origin_ns;
	struct timeline_options watched = options->timeline;
	watched.policy = &options->policy;
	watched.on_progress = meter_show_reading;
	watched.observer = meter;
	TRY(timeline_build(analysis->input, &watched, &analysis->timeline));
	if (analysis->input->stacks_come_last)
		load_samples(analysis);
	return NULL;
}

static struct error *check_start(const struct analysis_options *options, int64_t duration_ns)
{
	int64_t from_ns = options->timeline.from_ns;
	if (from_ns && from_ns >= duration_ns)
		return error_hint(error_new(ERROR_BAD_TRACE,
					    "--from is %g s, but the recording ends at %g s",
					    to_seconds(from_ns), to_seconds(duration_ns)),
				  "times count from the start of the recording");
	return NULL;
}

static struct error *read_one(const char *path, const struct analysis_options *options,
			      struct meter *meter, struct analysis *analysis)
{
	TRY(input_open(path, options->salvage, &analysis->input));
	const struct input_source *source = analysis->input->source;
	if (!source->unpacked.path && strcmp(source->path, path) != 0)
		say("reading '%s'", source->path);
	TRY(read_input(options, meter, analysis));
	TRY(TAKE(analysis->samples_error));
	TRY(check_start(options, analysis->input->facts.duration_ns));
	full_names_apply(analysis->timeline, analysis->samples->file);
	return NULL;
}

/* With such an error, what one host waited for cannot be found on the other. */
static struct error *check_clocks(const struct messages *messages, const struct policy *policy)
{
	VECTOR_EACH(host, &messages->hosts)
		if (!host->clock.is_assumed &&
		    RATIO(host->clock.error_ns, messages->duration_ns) >= policy->leading_share)
			return error_hint(
				error_new(
					ERROR_BAD_TRACE,
					"the clock of %s can be set only to within %s of %s's, and "
					"they recorded together for %s",
					host->input->name, show_duration(host->clock.error_ns).text,
					messages->hosts.items[0].input->name,
					show_duration(messages->duration_ns).text),
				"record again for longer, or report on each host by itself");
	return NULL;
}

static struct error *read_several(const struct analysis_options *options, struct meter *meter,
				  struct analysis *analysis)
{
	meter_show_stage(meter, "matching the hosts' messages");
	AUTO(messages_free) struct messages *messages = NULL;
	TRY(messages_find(&analysis->roster, options->salvage, &messages));
	TRY(check_start(options, messages->duration_ns));
	TRY(check_clocks(messages, &options->policy));
	meter_show_stage(meter, "reading the hosts' recordings");
	struct timeline_options window = options->timeline;
	window.policy = &options->policy;
	TRY(join_hosts(messages,
		       (struct join_options){ &window, &analysis->symbol_options,
					      options->grouping == GROUPING_NONE },
		       &analysis->joined, &analysis->timeline, &analysis->samples));
	look_causes_up(analysis);
	return NULL;
}

static struct error *read_all(struct operands inputs, const struct analysis_options *options,
			      struct meter *meter, struct analysis *analysis)
{
	analysis->symbol_options = options->symbols;
	analysis->symbol_options.salvage = options->salvage;
	analysis->symbol_options.may_fetch = !options->is_quiet;
	if (!roster_is_needed(inputs.words, inputs.count))
		return read_one(inputs.words[0], options, meter, analysis);
	TRY(roster_make(inputs.words, inputs.count, options->salvage, &analysis->roster));
	if (analysis->roster.hosts.count > 1)
		return read_several(options, meter, analysis);
	TRY(read_one(analysis->roster.hosts.items[0].path, options, meter, analysis));
	VECTOR_EACH(warning, &analysis->roster.warnings)
		warnings_add(&analysis->input->facts.warnings, warning->code, "%s",
			     warning->message);
	return NULL;
}

struct error *analysis_run(const char *path, const struct analysis_options *options,
			   struct analysis *analysis)
{
	return analysis_run_all((struct operands){ (char *[]){ (char *)path, NULL }, .count = 1 },
				options, analysis);
}

struct error *analysis_run_all(struct operands inputs, const struct analysis_options *options,
			       struct analysis *analysis)
{
	if (options->timeline.from_ns >= options->timeline.to_ns)
		return error_new(ERROR_USAGE, "--to must be later than --from");
	if (!options->causes)
		TRY(causes_load(&(word_vector){ 0 }, &analysis->own_causes));
	analysis->causes = options->causes ?: analysis->own_causes;
	SCOPED(meter_erase) struct meter meter = meter_start(!options->is_quiet);
	TRY(read_all(inputs, options, &meter, analysis));
	TRY(selection_make(analysis->timeline, &options->scope, &analysis->selection));
	meter_show_stage(&meter, "weighing the waits");
	analysis->index =
		sample_index_make(analysis->timeline, analysis->samples, analysis->causes);
	selection_add_far_ends(analysis->index, &analysis->selection);
	analysis->groups = groups_assign(analysis->index, &analysis->selection, options->grouping);
	analysis->waits = waits_classify(analysis->index, &analysis->groups);
	analysis->graph = graph_build(analysis->waits, &analysis->selection, options->grouping);
	TRY(changes_resolve(&options->result.changes, analysis->graph));
	TRY(staffing_check(&options->result.staffing, &options->result.changes, analysis->graph));
	meter_show_stage(&meter, "following the critical path");
	return result_make(analysis->graph, &analysis->selection, &options->result,
			   &analysis->result);
}

void analysis_release(struct analysis *analysis)
{
	result_free(analysis->result);
	graph_free(analysis->graph);
	waits_free(analysis->waits);
	groups_release(&analysis->groups);
	causes_free(analysis->own_causes);
	selection_release(&analysis->selection);
	sample_index_free(analysis->index);
	samples_free(analysis->samples);
	error_free(analysis->samples_error);
	timeline_free(analysis->timeline);
	input_close(analysis->input);
	joined_release(&analysis->joined);
	roster_release(&analysis->roster);
}
