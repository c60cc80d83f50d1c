/* Finds CPU time that goes on starting processes, making connections, and getting and collecting
 * memory. */
#include "analyzer/findings/parts.h"
#include "analyzer/waits/places.h"

/* OpenSSL's handshake leaves no name of its own in a stack, but reading and writing do. */
static bool is_in_handshake(const frame_vector *frames)
{
	bool is_in_library = false;
	VECTOR_EACH(frame, frames)
		is_in_library |= text_starts_with(frame->object ?: "", "libssl.so");
	return (is_in_library && !PASSES_THROUGH(frames, "SSL_read*", "SSL_write*", "SSL_peek*",
						 "SSL_sendfile", "SSL_get_*", "SSL_pending")) ||
	       PASSES_THROUGH(frames, "ossl_statem_*", "SSL_CTX_*", "gnutls_handshake",
			      "crypto/tls.*Conn*.handshakeContext");
}

static bool makes_connection(const frame_vector *frames, const char *cause)
{
	return cause_is(cause, "socket.connect") || cause_is(cause, "socket.accept") ||
	       PASSES_THROUGH(frames, "__sys_socket", "inet_release", "inet_shutdown") ||
	       is_in_handshake(frames);
}

static bool collects_garbage(const frame_vector *frames)
{
	return PASSES_THROUGH(
		frames, "runtime.gcBgMarkWorker*", "runtime.gcAssistAlloc*", "runtime.gcStart*",
		"runtime.gcMark*", "runtime.bgsweep", "runtime.bgscavenge",
		"v8::internal::Heap::CollectGarbage*", "v8::internal::ScavengerCollector::*",
		"v8::internal::ConcurrentMarking::*", "v8::internal::IncrementalMarking::*",
		"GangWorker::*", "WorkerThread::run*", "VM_G1*", "VM_GenCollect*", "VM_Parallel*",
		"ZDriver*", "VM_Serial*", "gc_collect_main", GLOB_OF(FRAME_COLLECTOR));
}

/* A process that has just begun faults most of its pages in. */
const char *overheads_cause_of(const struct graph *graph, uint32_t group, uint32_t stack)
{
	const frame_vector *frames = stacks_outline(graph->waits->stacks, stack);
	const char *cause = sample_index_cause(graph->waits->index, stack).name;
	bool is_fault = cause_is(cause, CAUSE_FAULT) || cause_is(cause, "memory.release");
	if (cause_is(cause, "process.") || (is_fault && graph_vertex(graph, group)->is_stream))
		return CAUSE_START;
	if (cause_is(cause, "memory.reclaim") || cause_is(cause, "memory.swap") ||
	    cause_is(cause, "memory.compaction"))
		return cause;
	if (collects_garbage(frames))
		return CAUSE_GC;
	if (makes_connection(frames, cause))
		return CAUSE_CONNECT;
	return is_fault ? CAUSE_FAULT : NULL;
}

/* Samples, by the program's own function that they are in. */
struct own_samples {
	struct tally functions, stacks;
};

static void count_own(struct stacks *stacks, uint32_t stack, int64_t count,
		      struct own_samples *samples)
{
	const struct frame *own = stacks_language(stacks, stack)
					  ? places_own_frame(stacks_outline(stacks, stack))
					  : NULL;
	if (!own)
		return;
	tally_add(&samples->functions, (uintptr_t)own->function, count);
	tally_add(&samples->stacks, stack, count);
}

/* Releases the samples. */
static struct location most_frequent(const struct graph *graph, struct own_samples *samples)
{
	uint32_t best = NO_INDEX;
	tally_sort(&samples->stacks);
	VECTOR_EACH(entry, &samples->stacks.entries)
		if (best == NO_INDEX &&
		    (uintptr_t)places_own_frame(stacks_outline(graph->waits->stacks, entry->key))
				    ->function == tally_heaviest(&samples->functions)->key)
			best = entry->key;
	tally_release(&samples->functions);
	tally_release(&samples->stacks);
	return location_of(graph, NULL, best);
}

static bool allocates(struct stacks *stacks, uint32_t stack)
{
	const frame_vector *frames = stacks_outline(stacks, stack);
	return collects_garbage(frames) || PASSES_THROUGH(frames, "runtime.mallocgc*");
}

/* A collection begins at whichever allocation finds the heap full, so mostly at the greediest. */
void overheads_ground_collector(const struct graph *graph, struct fix *fix)
{
	struct stacks *stacks = graph->waits->stacks;
	uint32_t process = graph_process_of(graph, fix->vertex);
	struct own_samples allocating = { 0 }, running = { 0 };
	VECTOR_EACH(sample, &graph->waits->index->running)
		if (graph->timeline->threads.items[sample->thread].process == process)
			count_own(stacks, sample->stack, 1,
				  allocates(stacks, sample->stack) ? &allocating : &running);
	VECTOR_EACH(wait, &graph->waits->activities)
		if (wait->place.stack != NO_INDEX &&
		    graph_process_of(graph, wait->group) == process &&
		    allocates(stacks, wait->place.stack))
			count_own(stacks, wait->place.stack, (int64_t)wait->count, &allocating);
	fix->grounds.allocating = most_frequent(graph, &allocating);
	bool is_chance = 2 * (double)running.functions.total < graph->policy->least_repeats;
	struct location busiest = most_frequent(graph, &running);
	fix->grounds.busiest = is_chance ? (struct location){ 0 } : busiest;
}

static void add_work(struct parts *parts, struct limit *limit)
{
	const struct graph *graph = parts->graph;
	const struct tally *samples = &parts_cost_of(parts, limit)->cpu_samples;
	SCOPED(tally_release) struct tally by_cause = { 0 }; /* By its address. */
	VECTOR_EACH(entry, &samples->entries) {
		const char *cause = overheads_cause_of(graph, limit->item.vertex, entry->key);
		double share = limit->share * RATIO(entry->sum, samples->total);
		if (!cause)
			continue;
		struct location where = location_of(graph, NULL, entry->key);
		bool forks = cause_is(sample_index_cause(graph->waits->index, entry->key).name,
				      CAUSE_FORK);
		parts->forking_share += forks ? share : 0;
		struct part *part = parts_add(parts, cause, limit, share, &where);
		part->running_share += share;
		part->fix.grounds.tls_share += is_in_handshake(where.frames) ? share : 0;
		/* Whoever starts the processes is the one to change. */
		if (forks && 1 + share > part->largest)
			part_locate(part, 1 + share, limit, &where);
		tally_add(&by_cause, (uintptr_t)part->fix.cause, entry->sum);
	}
	const struct tally_entry *most = tally_heaviest(&by_cause);
	if (!most || RATIO(most->sum, samples->total) < graph->policy->dominant_share)
		return;
	VECTOR_EACH(part, &parts->all)
		if ((uintptr_t)part->fix.cause == most->key)
			limit->cause = part->fix.cause;
}

/* The member that opens most connections, if it makes but few calls on each; or NULL. */
static const struct load *find_opener(const struct census *census)
{
	const struct load *opener = NULL;
	VECTOR_EACH(load, &census->loads)
		if ((double)load->connections >= census->flows->graph->policy->least_repeats &&
		    2 * load->kept_connections < load->connections &&
		    (!opener || load->connections > opener->connections))
			opener = load;
	return opener;
}

/* Packets are handled in interrupts, which have no samples. So those go by the calls that send. */
static double connecting_part(const struct parts *parts, uint32_t group)
{
	int64_t connecting = 0, sending = 0;
	VECTOR_EACH(cost, &parts->path->costs.items)
		VECTOR_EACH(entry, &cost->cpu_samples.entries) {
			if (cost->item.vertex != group)
				break;
			connecting += cause_is(overheads_cause_of(parts->graph, group, entry->key),
					       CAUSE_CONNECT)
					      ? entry->sum
					      : 0;
			sending +=
				cause_is(sample_index_cause(parts->graph->waits->index, entry->key)
						 .name,
					 "socket.write")
					? entry->sum
					: 0;
		}
	return RATIO(connecting, connecting + sending);
}

static void add_packets(const struct parts *parts, struct part *part)
{
	VECTOR_EACH(limit, &parts->finding->limits) {
		double share = limit->item.is_interrupts
				       ? limit->share * connecting_part(parts, limit->item.vertex)
				       : 0;
		part->fix.share += share;
		part->running_share += share;
		part->further_share += limit->item.resource == RESOURCE_WAKEUP ? limit->share : 0;
	}
}

static void ground_connections(struct parts *parts, struct part *part)
{
	const struct load *opener = find_opener(parts->census);
	struct grounds *grounds = &part->fix.grounds;
	if (!opener)
		return;
	add_packets(parts, part);
	SCOPED(vector_release) index_vector callees = { 0 };
	room_list_callees(parts->census, opener->vertex, &callees);
	grounds->opener = opener->vertex;
	grounds->other = callees.count ? callees.items[0] : NO_INDEX;
	grounds->per_second = opener->call_rate * RATIO(opener->connections, opener->calls);
}

/* Returns how many there were. */
static double count_starts(const struct parts *parts, struct grounds *grounds)
{
	const struct graph *graph = parts->graph;
	const struct finding *finding = parts->finding;
	double starts[2] = { 0 };
	VECTOR_EACH(member, &finding->members)
		VECTOR_EACH(index, &graph_vertex(graph, *member)->threads) {
			const struct thread *thread = &graph->timeline->threads.items[*index];
			starts[timeline_pid_of(graph->timeline, thread) == thread->tid] +=
				thread->born && thread->track.start_ns >= finding->span.start_ns &&
				thread->track.start_ns < finding->span.end_ns;
		}
	grounds->starts_threads = starts[true] < graph->policy->core_share * starts[false];
	grounds->per_second =
		RATIO(starts[!grounds->starts_threads], to_seconds(interval_ns(finding->span)));
	return starts[!grounds->starts_threads];
}

/* Much of what a short life does besides is warming up, which no sample tells from its work. */
static void ground_started(const struct parts *parts, struct part *part)
{
	const struct graph *graph = parts->graph;
	struct grounds *grounds = &part->fix.grounds;
	double lived = 0;
	VECTOR_EACH(limit, &parts->finding->limits) {
		if (!graph_vertex(graph, limit->item.vertex)->is_stream ||
		    limit->item.resource > RESOURCE_WAKEUP)
			continue;
		grounds->other = grounds->other == NO_INDEX ? limit->item.vertex : grounds->other;
		lived += limit->share;
	}
	part->further_share = lived - part->fix.share;
	const struct load *started = census_load(parts->census, grounds->other),
			  *opener = find_opener(parts->census);
	grounds->serves_connections = started && started->requests;
	grounds->opener = opener && opener != started ? opener->vertex : NO_INDEX;
	if (part->fix.vertex != grounds->other)
		return;
	uint32_t creator =
		graph->timeline->threads.items[graph->waits->groups->first[grounds->other]].creator;
	if (creator != NO_INDEX && graph->vertex_of_thread[creator] != NO_INDEX)
		part->fix.vertex = graph->vertex_of_thread[creator];
}

static void ground_starts(const struct parts *parts, struct part *part)
{
	const struct policy *policy = parts->graph->policy;
	struct fix *fix = &part->fix;
	double count = count_starts(parts, &fix->grounds),
	       span_ns = (double)interval_ns(parts->finding->span);
	ground_started(parts, part);
	/* One program's start-up is no habit. */
	if (2 * count < policy->least_repeats)
		fix->share = 0;
	if (RATIO(parts->forking_share * span_ns, count) < policy->big_fork_ns ||
	    RATIO(parts->forking_share, fix->share) < policy->leading_share)
		return;
	fix->cause = CAUSE_FORK;
	VECTOR_EACH(limit, &parts->finding->limits)
		limit->cause = cause_is(limit->cause, CAUSE_START) ? CAUSE_FORK : limit->cause;
}

void overheads_find(struct parts *parts)
{
	VECTOR_EACH(limit, &parts->finding->limits)
		if (limit->hot.count)
			add_work(parts, limit);
	VECTOR_EACH(part, &parts->all) {
		if (cause_is(part->fix.cause, CAUSE_START))
			ground_starts(parts, part);
		else if (cause_is(part->fix.cause, CAUSE_CONNECT))
			ground_connections(parts, part);
		else if (cause_is(part->fix.cause, CAUSE_GC))
			overheads_ground_collector(parts->graph, &part->fix);
	}
}
