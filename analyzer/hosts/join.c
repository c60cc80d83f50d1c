#include "analyzer/hosts/join_parts.h"
#include "analyzer/timeline/full_names.h"
#include "common/parallel.h"

static struct error *read_part(const struct joining *joining, struct part *part)
{
	struct timeline_options options = *joining->options.timeline;
	options.from_ns = part->own_from_ns =
		GREATER(clock_to_own(part->clock, joining->whole->from_ns), 0);
	options.to_ns = clock_to_own(part->clock, joining->whole->to_ns);
	options.host = joining->messages->hosts.items[part->host].input->name;
	SCOPED(vector_release) interval_vector gaps = { 0 };
	VECTOR_EACH(gap, &joining->gaps)
		VECTOR_PUSH(&gaps, (struct interval){ clock_to_own(part->clock, gap->start_ns),
						      clock_to_own(part->clock, gap->end_ns) });
	options.gaps = gaps.count ? &gaps : NULL;
	options.on_progress = NULL;
	TRY(timeline_build(part->input, &options, &part->timeline));
	TRY(samples_load(part->input, joining->options.symbols, &part->samples));
	full_names_apply(part->timeline, part->samples->file);
	part->lives = lives_list(part->timeline);
	const index_vector *sockets = &part->timeline->socket_of_connection;
	VECTOR_EACH(socket, sockets)
		map_set(&part->connection_by_socket, *socket, socket - sockets->items);
	return NULL;
}

static void run_reading(void *context, size_t host)
{
	const struct joining *joining = context;
	joining->parts[host].error = read_part(joining, &joining->parts[host]);
}

static void run_rewriting(void *context, size_t host)
{
	const struct joining *joining = context;
	join_tracks(joining, &joining->parts[host]);
	join_renumber(joining, &joining->parts[host]);
}

static struct error *read_parts(struct joining *joining, struct joined *joined)
{
	const struct messages *messages = joining->messages;
	for (uint32_t i = 0; i < messages->hosts.count; i++) {
		struct part *part = &joining->parts[i];
		*part = (struct part){ i, &messages->hosts.items[i].clock,
				       .blindness = part->blindness };
		TRY(input_open(messages->hosts.items[i].input->path,
			       joining->options.symbols->salvage, &part->input));
		VECTOR_PUSH(&joined->inputs, part->input);
	}
	parallel_for(messages->hosts.count, run_reading, joining);
	for (uint32_t i = 0; i < messages->hosts.count; i++)
		if (joining->parts[i].error)
			return error_wrap(TAKE(joining->parts[i].error), "%s",
					  messages->hosts.items[i].input->name);
	return NULL;
}

static void part_release(struct part *part)
{
	timeline_free(part->timeline);
	samples_free(part->samples);
	error_free(part->error);
	lives_release(&part->lives);
	map_release(&part->connection_by_socket);
	*part = (struct part){ .blindness = part->blindness };
}

/* Gaps are rare, and are known only once all is read. Then all is read again. */
static struct error *read_parts_alike(struct joining *joining, struct joined *joined)
{
	TRY(read_parts(joining, joined));
	if (!join_find_gaps(joining))
		return NULL;
	for (size_t i = 0; i < joining->messages->hosts.count; i++) {
		part_release(&joining->parts[i]);
		input_close(joined->inputs.items[i]);
	}
	joined->inputs.count = 0;
	return read_parts(joining, joined);
}

static void place_parts(struct joining *joining)
{
	struct firsts next = { .source = joining->whole->sources.count };
	for (size_t i = 0; i < joining->messages->hosts.count; i++) {
		const struct timeline *own = joining->parts[i].timeline;
		joining->parts[i].first = next;
		next.thread += own->threads.count;
		next.process += own->processes.count;
		next.source += own->sources.count - SHARED_SOURCES;
		next.cpu += own->cpus.count;
		next.spot += own->spots.count;
		next.cgroup += own->cgroups.count;
		next.connection += own->socket_of_connection.count;
	}
}

/* All can tell only what each can. */
static void add_facts(struct input_facts *all, const struct input_facts *one)
{
	all->capabilities &= one->capabilities;
	all->traced &= one->traced;
	all->complete &= one->complete;
	all->marks_cut_short |= one->marks_cut_short;
	all->kernel = all->kernel && one->kernel && strcmp(all->kernel, one->kernel) == 0
			      ? all->kernel
			      : NULL;
	all->cpus += one->cpus;
	all->events += one->events;
	all->switches += one->switches;
	all->wakeups += one->wakeups;
	all->lost += one->lost;
	for (size_t cpu = 0; cpu < GREATER(one->cpus, one->lost_by_cpu.count); cpu++)
		VECTOR_PUSH(&all->lost_by_cpu,
			    cpu < one->lost_by_cpu.count ? one->lost_by_cpu.items[cpu] : 0);
}

static void join_facts(const struct messages *messages, struct joined *joined)
{
	const struct input_facts *first = &joined->inputs.items[0]->facts;
	joined->facts = (struct input_facts){ .capabilities = first->capabilities,
					      .metadata = first->metadata,
					      .duration_ns = messages->duration_ns,
					      .complete = true,
					      .traced = first->traced,
					      .backend = first->backend,
					      .kernel = first->kernel };
	VECTOR_EACH(input, &joined->inputs)
		add_facts(&joined->facts, &(*input)->facts);
	VECTOR_EACH(warning, &messages->warnings)
		warnings_add(&joined->facts.warnings, warning->code, "%s", warning->message);
}

/* Even a short request may be what another one was waiting for, since the wire adds to it. */
static void list_calls(struct timeline *whole)
{
	SCOPED(map_release) struct map callees = { 0 };
	VECTOR_EACH(endpoint, &whole->endpoints)
		VECTOR_EACH(request, &endpoint->requests)
			if (request->is_on_socket && request->callee != NO_INDEX)
				map_set(&callees, request->callee, 0);
	VECTOR_EACH(endpoint, &whole->endpoints)
		VECTOR_EACH(request, &endpoint->requests)
			if (request->is_on_socket &&
			    map_get(&callees, request->connection) != NO_INDEX)
				VECTOR_PUSH(&whole->calls, request);
	timeline_sort_calls(whole);
}

static void joining_release(struct joining *joining)
{
	for (size_t i = 0; i < joining->messages->hosts.count; i++)
		part_release(&joining->parts[i]);
	free(joining->gaps.items);
	free(joining->parts);
	timeline_free(joining->whole);
	keys_release(&joining->stack_keys);
	keys_release(&joining->files);
}

struct error *join_hosts(const struct messages *messages, struct join_options options,
			 struct joined *joined, struct timeline **timeline_out,
			 struct samples **samples_out)
{
	size_t count = messages->hosts.count;
	SCOPED(joining_release)
	struct joining joining = { messages, options, NEW_ARRAY(struct part, count),
				   .whole = NEW(struct timeline) };
	struct timeline *whole = joining.whole;
	*whole = (struct timeline){ &joined->facts, options.timeline->policy,
				    .from_ns = options.timeline->from_ns,
				    .to_ns = LESSER(options.timeline->to_ns, messages->duration_ns),
				    .saw_sched_waking = true };
	TRY(read_parts_alike(&joining, joined));
	join_find_tiers(&joining);
	join_facts(messages, joined);
	VECTOR_PUSH(&whole->sources,
		    (struct source){ KIND_UNKNOWN, "unknown", "unknown", .host = NO_INDEX });
	VECTOR_PUSH(&whole->sources,
		    (struct source){ KIND_TIMER, "timer", "timer", .host = NO_INDEX });
	join_add_wires(&joining);
	place_parts(&joining);
	parallel_for(count, run_rewriting, &joining);
	for (size_t i = 0; i < count; i++)
		join_merge(&joining, &joining.parts[i]);
	timeline_add_up(whole);
	join_measure_wires(whole);
	join_liken_sources(whole);
	list_calls(whole);
	timeline_sort_pickups(whole);
	*samples_out = join_samples(&joining);
	*timeline_out = TAKE(joining.whole);
	return NULL;
}

void joined_release(struct joined *joined)
{
	VECTOR_EACH(input, &joined->inputs)
		input_close(*input);
	free(joined->inputs.items);
	free(joined->facts.lost_by_cpu.items);
	warnings_release(&joined->facts.warnings);
}
