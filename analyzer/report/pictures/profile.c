#include "analyzer/report/pictures/profile.h"

#include "common/units.h"

const struct finding *profile_path_findings(const struct result *result, size_t *count_out)
{
	*count_out = 0;
	VECTOR_EACH(finding, &result->findings) {
		if (finding->route.strands.count) {
			size_t left = result->findings.count - (finding - result->findings.items);
			*count_out = LESSER(finding->phases, left);
			return finding;
		}
	}
	return result->findings.items;
}

char *profile_words_of(const struct graph *graph, enum resource resource, uint32_t on)
{
	static const char *const words[] = {
		[RESOURCE_CPU] = "on the CPU",
		[RESOURCE_RUNQUEUE] = "waiting for a CPU",
		[RESOURCE_THROTTLED] = "held back by a CPU quota",
		[RESOURCE_WAKEUP] = "waking up",
		[RESOURCE_DISK] = "waiting for a disk",
		[RESOURCE_NETWORK] = "waiting for the network",
		[RESOURCE_TIMER] = "sleeping on a timer",
		[RESOURCE_UNKNOWN] = "waiting for something unseen",
	};
	if (on == NO_INDEX || graph_vertex(graph, on)->kind == KIND_UNKNOWN)
		return text_copy(words[resource]);
	const struct vertex *other = graph_vertex(graph, on);
	if (other->kind == KIND_TIMER)
		return text_copy(words[RESOURCE_TIMER]);
	return text_format("%s %s",
			   resource == RESOURCE_RUNQUEUE ? "waiting for a CPU held by"
							 : "waiting for",
			   other->label);
}

static const char *keep(struct profile *profile, char *text)
{
	AUTO(free) char *owned = text;
	return names_keep(&profile->names, span_of(owned));
}

static void add_strand(struct profile *profile, const struct graph *graph, struct strand strand,
		       uint32_t phase)
{
	if (strand.time_ns <= 0)
		return;
	AUTO(free) char *words = profile_words_of(graph, strand.resource, strand.on);
	struct profile_sample sample = {
		.roots = { phase ? keep(profile, text_format("phase %u", phase)) : NULL,
			   graph_vertex(graph, strand.vertex)->label },
		.stack = strand.stack,
		.leaf = keep(profile, text_format("[%s]", words)),
		.time_ns = strand.time_ns,
	};
	VECTOR_PUSH(&profile->samples, sample);
}

static void add_path(struct profile *profile, const struct result *result)
{
	size_t count;
	const struct finding *findings = profile_path_findings(result, &count);
	for (size_t i = 0; i < count; i++)
		VECTOR_EACH(strand, &findings[i].route.strands)
			add_strand(profile, result->graph, *strand,
				   count > 1 ? findings[i].phase : 0);
}

static void add_waits(struct profile *profile, const struct result *result)
{
	const struct graph *graph = result->graph;
	VECTOR_EACH(wait, &graph->waits->activities)
		if (wait->state == STATE_BLOCKED && wait->count && result->in_scope[wait->group])
			add_strand(profile, graph,
				   (struct strand){
					   wait->group,
					   graph_vertex_of_waker(graph, wait->logged_waker),
					   RESOURCE_UNKNOWN, wait->place.stack, wait->wait_ns },
				   0);
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		if (result->in_scope[i])
			add_strand(profile, graph,
				   (struct strand){ i, NO_INDEX, RESOURCE_RUNQUEUE, NO_INDEX,
						    graph_vertex(graph, i)->runnable_ns },
				   0);
}

/* A profile has no other place that every viewer shows. */
static void add_loss(struct profile *profile, const struct result *result)
{
	SCOPED(warnings_release) warning_vector all = words_warnings(result, NULL);
	VECTOR_EACH(warning, &all) {
		if (strcmp(warning->code, "lost_events") != 0)
			continue;
		struct profile_sample sample = {
			.stack = NO_INDEX,
			.leaf = keep(profile, text_format("[%s]", warning->message)),
			.time_ns = GREATER(result->graph->timeline->lost_ns, MICROSECOND),
		};
		VECTOR_PUSH(&profile->samples, sample);
	}
}

struct profile profile_make(const struct result *result, enum profile_kind kind)
{
	struct profile profile = { .stacks = result->graph->waits->stacks };
	(kind == PROFILE_PATH ? add_path : add_waits)(&profile, result);
	add_loss(&profile, result);
	return profile;
}

void profile_release(struct profile *profile)
{
	free(profile->samples.items);
	names_release(&profile->names);
}
