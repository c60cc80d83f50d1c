/*
 * Finds the hosts that do the same work, and do it alike. The path would run through one of them at
 * random, and easing that one alone would gain little, so they are analysed as one. A host that
 * stands out stays by itself.
 */
#include <ctype.h>

#include "analyzer/hosts/join_parts.h"
#include "common/tally.h"

enum trait {
	TRAIT_RUNNING,
	TRAIT_REQUESTS,
	TRAIT_CALLS,
	TRAIT_SERVING,
	TRAIT_UNREAD,
	TRAIT_CALLING,
	TRAIT_DISK,
	TRAIT_DISTANCE,
	TRAIT_COUNT,
};

/* Two figures are alike if the greater is at most factor times the lesser, plus margin. */
static const struct tolerance {
	double factor, margin;
} tolerances[TRAIT_COUNT] = {
	[TRAIT_RUNNING] = { 1.3, 0.05 }, /* CPUs */
	[TRAIT_REQUESTS] = { 1.5, 10 },  /* In all */
	[TRAIT_CALLS] = { 1.5, 10 },     /* Likewise */
	[TRAIT_SERVING] = { 1.25, 2e5 }, /* Nanoseconds a request */
	[TRAIT_UNREAD] = { 3, 2e6 },     /* Likewise; a queue magnifies small differences. */
	[TRAIT_CALLING] = { 1.5, 5e5 },  /* Nanoseconds a call */
	[TRAIT_DISK] = { 1.5, 0.15 },    /* The share of the time that the busiest is. */
	[TRAIT_DISTANCE] = { 1.5, 5e5 }, /* Nanoseconds a round trip */
};

struct profile {
	uint64_t programs; /* A hash of those that have the traffic; 0 if none has. */
	uint32_t depth;    /* How many calls it lies from a host that nobody calls. */
	double traits[TRAIT_COUNT];
	bool is_placed;
};

struct survey {
	struct joining *joining;
	size_t count;
	struct profile *profiles;
	uint32_t *calls; /* By caller and callee: the waits that their messages ended. */
	uint64_t *waits; /* For each host: the sum of those that it has a part in. */
};

static uint64_t program_hash(const struct timeline *own, const struct thread *thread)
{
	const char *name = timeline_program_of(own, thread) ?: thread->name;
	return key_hash((struct key){ name, strlen(name) });
}

static void add_traffic(struct profile *profile, const struct thread *thread)
{
	static const struct traffic none = { 0 };
	const struct traffic *traffic = thread->traffic ?: &none;
	profile->traits[TRAIT_RUNNING] += (double)thread->state_ns[STATE_RUNNING];
	profile->traits[TRAIT_REQUESTS] += (double)traffic->requests;
	profile->traits[TRAIT_CALLS] += (double)traffic->calls;
	profile->traits[TRAIT_SERVING] += (double)traffic->serving_ns;
	profile->traits[TRAIT_UNREAD] += (double)traffic->unread_ns;
	profile->traits[TRAIT_CALLING] += (double)traffic->calling_ns;
}

static void profile_programs(const struct timeline *own, struct profile *profile)
{
	SCOPED(tally_release) struct tally exchanges = { 0 };
	VECTOR_EACH(thread, &own->threads)
		if (thread->traffic)
			tally_add(&exchanges, program_hash(own, thread),
				  (int64_t)(thread->traffic->requests + thread->traffic->calls));
	double least = GREATER(own->policy->core_share * (double)exchanges.total,
			       own->policy->least_repeats);
	VECTOR_EACH(program, &exchanges.entries)
		profile->programs ^= (double)program->sum >= least ? program->key : 0;
	VECTOR_EACH(thread, &own->threads)
		if ((double)tally_sum(&exchanges, program_hash(own, thread)) >= least)
			add_traffic(profile, thread);
	double *traits = profile->traits;
	traits[TRAIT_RUNNING] = RATIO(traits[TRAIT_RUNNING], own->observed_ns);
	traits[TRAIT_SERVING] = RATIO(traits[TRAIT_SERVING], traits[TRAIT_REQUESTS]);
	traits[TRAIT_UNREAD] = RATIO(traits[TRAIT_UNREAD], traits[TRAIT_REQUESTS]);
	traits[TRAIT_CALLING] = RATIO(traits[TRAIT_CALLING], traits[TRAIT_CALLS]);
	VECTOR_EACH(source, &own->sources)
		if (source->kind == KIND_DISK)
			traits[TRAIT_DISK] = GREATER(traits[TRAIT_DISK],
						     RATIO(source->busy_ns, own->observed_ns));
}

static void count_calls(struct survey *survey, const struct part *part)
{
	VECTOR_EACH(receipt, &part->timeline->receipts) {
		struct message far;
		if (receipt->peer == NO_INDEX ||
		    !messages_peer_of(survey->joining->messages, part->host, receipt->socket, &far))
			continue;
		bool is_caller = part->timeline->peers.items[receipt->peer].port;
		survey->calls[is_caller ? part->host * survey->count + far.host
					: far.host * survey->count + part->host]++;
		survey->waits[part->host]++;
		survey->waits[far.host]++;
	}
}

/* Heartbeats do not count. */
static bool calls(const struct survey *survey, uint32_t caller, uint32_t callee)
{
	uint32_t count = survey->calls[caller * survey->count + callee];
	return RATIO(count, LESSER(survey->waits[caller], survey->waits[callee])) >=
	       survey->joining->whole->policy->negligible_share;
}

static void measure_depths(struct survey *survey)
{
	SCOPED(vector_release) index_vector queue = { 0 };
	for (uint32_t host = 0; host < survey->count; host++) {
		bool is_called = false;
		for (uint32_t caller = 0; caller < survey->count; caller++)
			is_called |= calls(survey, caller, host);
		survey->profiles[host].depth = is_called ? NO_INDEX : 0;
		if (!is_called)
			VECTOR_PUSH(&queue, host);
	}
	for (size_t i = 0; i < queue.count; i++)
		for (uint32_t callee = 0; callee < survey->count; callee++)
			if (survey->profiles[callee].depth == NO_INDEX &&
			    calls(survey, queue.items[i], callee)) {
				survey->profiles[callee].depth =
					survey->profiles[queue.items[i]].depth + 1;
				VECTOR_PUSH(&queue, callee);
			}
}

static void measure_distance(const struct messages *messages, uint32_t host,
			     struct profile *profile)
{
	double sum_ns = 0, count = 0;
	VECTOR_EACH(pair, &messages->pairs) {
		if (pair->hosts[0] != host && pair->hosts[1] != host)
			continue;
		sum_ns += (double)pair->messages * (double)pair->least_round_trip_ns;
		count += (double)pair->messages;
	}
	profile->traits[TRAIT_DISTANCE] = RATIO(sum_ns, count);
}

static bool do_same_work(const struct profile *a, const struct profile *b)
{
	return a->programs && a->programs == b->programs && a->depth == b->depth;
}

/* The members of a cluster that call each other have roles, however alike they look. */
static bool works_with_its_like(const struct survey *survey, uint32_t host)
{
	uint64_t count = 0;
	for (uint32_t other = 0; other < survey->count; other++)
		if (do_same_work(&survey->profiles[host], &survey->profiles[other]))
			count += survey->calls[host * survey->count + other] +
				 survey->calls[other * survey->count + host];
	return RATIO(count, survey->waits[host]) >= survey->joining->whole->policy->core_share;
}

static index_vector list_candidates(const struct survey *survey, uint32_t first)
{
	index_vector candidates = { 0 };
	VECTOR_PUSH(&candidates, first);
	if (works_with_its_like(survey, first))
		return candidates;
	for (uint32_t host = first + 1; host < survey->count; host++)
		if (!survey->profiles[host].is_placed &&
		    do_same_work(&survey->profiles[first], &survey->profiles[host]) &&
		    !works_with_its_like(survey, host))
			VECTOR_PUSH(&candidates, host);
	return candidates;
}

static int ascending(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

static struct profile median_of(const struct survey *survey, const index_vector *hosts)
{
	struct profile median = { 0 };
	AUTO(free) double *values = NEW_ARRAY(double, hosts->count);
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
		for (size_t i = 0; i < hosts->count; i++)
			values[i] = survey->profiles[hosts->items[i]].traits[trait];
		qsort(values, hosts->count, sizeof(*values), ascending);
		median.traits[trait] = values[(hosts->count - 1) / 2];
	}
	return median;
}

static bool are_alike(const struct profile *a, const struct profile *b)
{
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
		if (GREATER(a->traits[trait], b->traits[trait]) >
		    tolerances[trait].factor * LESSER(a->traits[trait], b->traits[trait]) +
			    tolerances[trait].margin)
			return false;
	return true;
}

/* "app*" if that names just these, and otherwise "app1+2". */
static char *name_tier(const struct messages *messages, const index_vector *hosts)
{
	const char *first = messages->hosts.items[hosts->items[0]].input->name;
	if (hosts->count == 1)
		return text_copy(first);
	size_t length = strlen(first), matches = 0;
	VECTOR_EACH(host, hosts)
		while (strncmp(first, messages->hosts.items[*host].input->name, length) != 0)
			length--;
	VECTOR_EACH(host, &messages->hosts)
		matches += strncmp(first, host->input->name, length) == 0;
	return length && matches == hosts->count && isascii(first[length - 1])
		       ? text_format("%.*s*", (int)length, first)
		       : text_format("%s+%zu", first, hosts->count - 1);
}

/* Places the host, unless it stands out among others that are alike: then those. */
static void add_tier(struct survey *survey, uint32_t first)
{
	struct timeline *whole = survey->joining->whole;
	SCOPED(vector_release) index_vector candidates = list_candidates(survey, first);
	SCOPED(vector_release) index_vector members = { 0 };
	struct profile median = median_of(survey, &candidates);
	VECTOR_EACH(host, &candidates)
		if (are_alike(&survey->profiles[*host], &median))
			VECTOR_PUSH(&members, *host);
	if (!members.count)
		VECTOR_PUSH(&members, first);
	VECTOR_EACH(host, &members) {
		survey->profiles[*host].is_placed = true;
		survey->joining->parts[*host].tier = whole->tiers.count;
	}
	AUTO(free) char *name = name_tier(survey->joining->messages, &members);
	VECTOR_PUSH(&whole->tiers,
		    (struct tier){ .name = names_keep(&whole->names, span_of(name)) });
}

void join_find_tiers(struct joining *joining)
{
	size_t count = joining->messages->hosts.count;
	AUTO(free) struct profile *profiles = NEW_ARRAY(struct profile, count);
	AUTO(free) uint32_t *all_calls = NEW_ARRAY(uint32_t, count * count);
	AUTO(free) uint64_t *waits = NEW_ARRAY(uint64_t, count);
	struct survey survey = { joining, count, profiles, all_calls, waits };
	for (uint32_t host = 0; host < count && !joining->options.keeps_hosts_apart; host++) {
		profile_programs(joining->parts[host].timeline, &profiles[host]);
		measure_distance(joining->messages, host, &profiles[host]);
		count_calls(&survey, &joining->parts[host]);
	}
	measure_depths(&survey);
	for (uint32_t host = 0; host < count; host++)
		while (!profiles[host].is_placed)
			add_tier(&survey, host);
}
