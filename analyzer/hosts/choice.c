/* Which hosts are joined, and the time that they share. */
#include "analyzer/hosts/align.h"
#include "analyzer/hosts/matches.h"
#include "common/units.h"

enum {
	/* A host that leaves the others less than this part of the median recording is left out. */
	LEAST_SHARE = 10,
	/* Bounds that leave more than this part of a recording open do not place a message. */
	LOOSE_SHARE = 5,
};

static void add_reach(const struct traffic_pair *pair, const bool *is_barred, size_t hosts,
		      bool *reaches)
{
	if (pair->is_ignored || is_barred[pair->hosts[0]] || is_barred[pair->hosts[1]])
		return;
	for (int side = 0; side < 2; side++)
		reaches[pair->hosts[side] * hosts + pair->hosts[!side]] =
			pair->bounds[side].points.count;
}

/* Whether a chain of bounds leads from one host to another, as a matrix that the caller frees. */
static bool *find_reach(const struct matches *matches, const bool *is_barred)
{
	size_t hosts = matches->host_count;
	bool *reaches = NEW_ARRAY(bool, hosts *hosts);
	VECTOR_EACH(pair, &matches->pairs)
		add_reach(pair, is_barred, hosts, reaches);
	VECTOR_EACH(pair, &matches->assumed)
		add_reach(pair, is_barred, hosts, reaches);
	for (size_t via = 0; via < hosts; via++)
		for (size_t from = 0; from < hosts; from++)
			for (size_t to = 0; reaches[from * hosts + via] && to < hosts; to++)
				reaches[from * hosts + to] |= reaches[via * hosts + to];
	return reaches;
}

static bool has_target(const struct matches *matches, const index_vector *set)
{
	VECTOR_EACH(host, set)
		if (matches->roster->hosts.items[*host].has_target)
			return true;
	return false;
}

/*
 * The largest set in which each clock is bounded from both sides. One with a target goes before
 * any without. Of equals, the first.
 */
static index_vector largest_set(const struct matches *matches, const bool *is_barred)
{
	size_t hosts = matches->host_count;
	AUTO(free) bool *reaches = find_reach(matches, is_barred);
	index_vector largest = { 0 };
	for (size_t first = 0; first < hosts; first++) {
		SCOPED(vector_release) index_vector set = { 0 };
		for (uint32_t host = 0; host < hosts; host++)
			if (reaches[first * hosts + host] && reaches[host * hosts + first])
				VECTOR_PUSH(&set, host);
		if ((COMPARE(has_target(matches, &set), has_target(matches, &largest))
			     ?: COMPARE(set.count, largest.count)) > 0) {
			index_vector smaller = largest;
			largest = set;
			set = smaller;
		}
	}
	return largest;
}

static void alignment_release(struct alignment *alignment)
{
	free(alignment->clocks);
	free(alignment->pairs);
	*alignment = (struct alignment){ 0 };
}

static bool are_joined(const struct matches *matches, const uint32_t hosts[2])
{
	return matches->hosts[hosts[0]].joined != NO_INDEX &&
	       matches->hosts[hosts[1]].joined != NO_INDEX;
}

static bool is_joined(const struct matches *matches, const struct traffic_pair *pair)
{
	return pair->messages && !pair->is_ignored && are_joined(matches, pair->hosts);
}

static void add_pair(const struct matches *matches, const struct traffic_pair *pair,
		     struct alignment *alignment)
{
	alignment->pairs[alignment->pair_count++] =
		(struct clock_pair){ { matches->hosts[pair->hosts[0]].joined,
				       matches->hosts[pair->hosts[1]].joined },
				     { &pair->bounds[0], &pair->bounds[1] },
				     .round_trip_ns = pair->round_trip_ns };
}

/* Takes the set. */
static void join(struct matches *matches, index_vector set, struct alignment *alignment)
{
	free(matches->by_joined.items);
	matches->by_joined = set;
	for (size_t host = 0; host < matches->host_count; host++)
		matches->hosts[host].joined = NO_INDEX;
	VECTOR_EACH(host, &set)
		matches->hosts[*host].joined = host - set.items;
	alignment_release(alignment);
	alignment->hosts = set.count;
	alignment->clocks = NEW_ARRAY(struct clock, set.count);
	alignment->pairs =
		NEW_ARRAY(struct clock_pair, matches->pairs.count + matches->assumed.count);
	VECTOR_EACH(pair, &matches->pairs)
		if (is_joined(matches, pair))
			add_pair(matches, pair, alignment);
	VECTOR_EACH(pair, &matches->assumed)
		if (are_joined(matches, pair->hosts))
			add_pair(matches, pair, alignment);
	align_clocks(alignment);
}

struct window {
	int64_t from_ns, to_ns;
};

static struct window window_of(const struct matches *matches, const struct alignment *alignment,
			       size_t joined)
{
	const struct clock *clock = &alignment->clocks[joined];
	int64_t duration_ns = matches->hosts[matches->by_joined.items[joined]].ends.duration_ns;
	return (struct window){ clock->offset_ns, clock_to_shared(clock, duration_ns) };
}

/* Of all joined hosts but one, or of all for NO_INDEX. */
static struct window window_without(const struct matches *matches,
				    const struct alignment *alignment, size_t left_out)
{
	struct window shared = { INT64_MIN, INT64_MAX };
	for (size_t joined = 0; joined < alignment->hosts; joined++) {
		if (joined == left_out)
			continue;
		struct window own = window_of(matches, alignment, joined);
		shared.from_ns = GREATER(shared.from_ns, own.from_ns);
		shared.to_ns = LESSER(shared.to_ns, own.to_ns);
	}
	return shared;
}

static struct window shared_window(const struct matches *matches, const struct alignment *alignment)
{
	return window_without(matches, alignment, NO_INDEX);
}

static int by_size(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static int64_t least_window_ns(const struct matches *matches)
{
	size_t count = matches->by_joined.count;
	AUTO(free) int64_t *durations = NEW_ARRAY(int64_t, count);
	for (size_t i = 0; i < count; i++)
		durations[i] = matches->hosts[matches->by_joined.items[i]].ends.duration_ns;
	qsort(durations, count, sizeof(*durations), by_size);
	return durations[count / 2] / LEAST_SHARE + 1;
}

/* Bars the hosts that were not recording from that time for so long. */
static void bar_absent(const struct matches *matches, const struct alignment *alignment,
		       struct window wanted, bool *is_barred)
{
	for (size_t host = 0; host < matches->host_count; host++) {
		uint32_t joined = matches->hosts[host].joined;
		struct window own = joined == NO_INDEX ? (struct window){ INT64_MAX, 0 }
						       : window_of(matches, alignment, joined);
		is_barred[host] = own.from_ns > wanted.from_ns || own.to_ns < wanted.to_ns;
	}
}

/* The largest set that has a window worth the name. It may be empty. */
static index_vector largest_lasting_set(const struct matches *matches,
					const struct alignment *alignment, int64_t least_ns)
{
	AUTO(free) bool *is_barred = NEW_ARRAY(bool, matches->host_count);
	struct window best = { 0 };
	size_t fewest = SIZE_MAX;
	for (size_t joined = 0; joined < alignment->hosts; joined++) {
		int64_t from_ns = alignment->clocks[joined].offset_ns;
		struct window wanted = { from_ns, from_ns + least_ns };
		bar_absent(matches, alignment, wanted, is_barred);
		size_t barred = 0;
		for (size_t host = 0; host < matches->host_count; host++)
			barred += is_barred[host];
		if (barred < fewest) {
			fewest = barred;
			best = wanted;
		}
	}
	bar_absent(matches, alignment, best, is_barred);
	return largest_set(matches, is_barred);
}

static const char *given(const struct matches *matches, uint32_t host)
{
	return matches->roster->hosts.items[host].given;
}

static void drop_brief_hosts(struct matches *matches, struct alignment *alignment,
			     warning_vector *warnings)
{
	struct window shared = shared_window(matches, alignment);
	int64_t least_ns = least_window_ns(matches), shared_ns = shared.to_ns - shared.from_ns;
	if (shared_ns >= least_ns)
		return;
	index_vector set = largest_lasting_set(matches, alignment, least_ns);
	if (set.count < 2 || has_target(matches, &set) < has_target(matches, &matches->by_joined)) {
		free(set.items);
		return;
	}
	SCOPED(vector_release) index_vector before = matches->by_joined;
	matches->by_joined = (index_vector){ 0 };
	join(matches, set, alignment);
	VECTOR_EACH(host, &before)
		if (matches->hosts[*host].joined == NO_INDEX)
			warnings_add(warnings, "host_left_out",
				     "'%s' is left out: with it, the recordings would %s%s",
				     given(matches, *host),
				     shared_ns > 0 ? "overlap for only " : "not overlap in time",
				     shared_ns > 0 ? show_duration(shared_ns).text : "");
}

/* Several hosts may cut the window alike, so that leaving out any one would not help. */
static void warn_of_short_window(const struct matches *matches, const struct alignment *alignment,
				 warning_vector *warnings)
{
	struct window shared = shared_window(matches, alignment);
	int64_t shared_ns = shared.to_ns - shared.from_ns, longest_ns = 0, most_ns = 0,
		least_ns = INT64_MAX;
	uint32_t cutter = 0, briefest = 0;
	VECTOR_EACH(host, &matches->by_joined) {
		struct window rest =
			window_without(matches, alignment, matches->hosts[*host].joined);
		int64_t own_ns = matches->hosts[*host].ends.duration_ns;
		cutter = rest.to_ns - rest.from_ns > most_ns ? *host : cutter;
		most_ns = GREATER(most_ns, rest.to_ns - rest.from_ns);
		briefest = own_ns < least_ns ? *host : briefest;
		least_ns = LESSER(least_ns, own_ns);
		longest_ns = GREATER(longest_ns, own_ns);
	}
	if (shared_ns < most_ns / 2)
		warnings_add(warnings, "short_overlap",
			     "'%s' cuts the time that the recordings share from %s to %s; record "
			     "them together",
			     given(matches, cutter), show_duration(most_ns).text,
			     show_duration(shared_ns).text);
	else if (shared_ns < longest_ns / 2)
		warnings_add(warnings, "short_overlap",
			     "the recordings overlap for only %s of %s, and '%s' is the shortest; "
			     "record them together",
			     show_duration(shared_ns).text, show_duration(longest_ns).text,
			     given(matches, briefest));
}

static void warn_of_misfits(const struct alignment *alignment, struct messages *messages)
{
	const struct joined_host *hosts = messages->hosts.items;
	for (size_t i = 0; i < alignment->pair_count; i++) {
		const struct clock_pair *pair = &alignment->pairs[i];
		if (pair->misfit_ns)
			warnings_add(
				&messages->warnings, "unsteady_clock",
				"the clocks of %s and %s jumped apart by %s or more, as when a "
				"virtual machine is paused; times between them are that unsure",
				hosts[pair->hosts[0]].input->name,
				hosts[pair->hosts[1]].input->name,
				show_duration(pair->misfit_ns).text);
	}
	if (alignment->misfit_ns)
		warnings_add(&messages->warnings, "unsteady_clock",
			     "no steady clocks fit all messages, by %s; times between hosts are "
			     "that much less sure",
			     show_duration(alignment->misfit_ns).text);
}

static void mark_assumed(const struct matches *matches, struct messages *messages)
{
	const struct matched_host *hosts = matches->hosts;
	const char *first = NULL;
	size_t count = 0;
	VECTOR_EACH(host, &matches->by_joined) {
		struct joined_host *own = &messages->hosts.items[hosts[*host].joined];
		own->clock.is_assumed =
			hosts[*host].island != hosts[matches->by_joined.items[0]].island;
		if (own->clock.is_assumed && !count++)
			first = own->input->name;
	}
	if (count)
		warnings_add(&messages->warnings, "assumed_clocks",
			     "too little passed between %s and %s%s to align their clocks, as in a "
			     "hang or a stall; their recordings are taken to have begun together",
			     messages->hosts.items[0].input->name, first,
			     count > 1 ? " or others" : "");
}

static void publish(const struct matches *matches, const struct alignment *alignment,
		    struct messages *messages)
{
	VECTOR_EACH(host, &matches->by_joined)
		VECTOR_PUSH(
			&messages->hosts,
			(struct joined_host){ &matches->roster->hosts.items[*host],
					      alignment->clocks[matches->hosts[*host].joined] });
	VECTOR_EACH(pair, &matches->pairs)
		if (is_joined(matches, pair))
			VECTOR_PUSH(&messages->pairs,
				    (struct host_pair){ { matches->hosts[pair->hosts[0]].joined,
							  matches->hosts[pair->hosts[1]].joined },
							pair->connections,
							pair->messages,
							pair->round_trip_ns });
	warn_of_misfits(alignment, messages);
	mark_assumed(matches, messages);
}

/* One that lacks socket events is the likeliest reason why the rest share nothing. */
static struct error *explain_failure(const struct matches *matches)
{
	uint32_t host = 0;
	while (host < matches->host_count && matches->roster->hosts.items[host].has_sockets)
		host++;
	return matches_explain(matches, host < matches->host_count ? host : 0);
}

/* Without any host that has a target, the answer would be about strangers. */
static struct error *refuse_strangers(const struct matches *matches)
{
	uint32_t host = 0;
	while (host < matches->host_count && !matches->roster->hosts.items[host].has_target)
		host++;
	if (host == matches->host_count || has_target(matches, &matches->by_joined))
		return NULL;
	AUTO(error_free) struct error *why = matches_explain(matches, host);
	return error_hint(error_new(ERROR_BAD_TRACE,
				    "the host with the target cannot be joined: %s", why->message),
			  "give '%s' alone, or only the others", given(matches, host));
}

/* By traffic alone. */
static void find_islands(struct matches *matches, const bool *is_barred)
{
	struct matches unassumed = *matches;
	unassumed.assumed.count = 0;
	size_t hosts = matches->host_count;
	AUTO(free) bool *reaches = find_reach(&unassumed, is_barred);
	for (uint32_t host = 0; host < hosts; host++) {
		uint32_t first = 0;
		while (first < host &&
		       !(reaches[first * hosts + host] && reaches[host * hosts + first]))
			first++;
		matches->hosts[host].island = first;
	}
}

/* So it is where data lies for long in the buffers of a stalled connection. */
static bool is_loose(const struct matches *matches, const struct traffic_pair *pair)
{
	return pair->round_trip_ns > matches->hosts[pair->hosts[0]].ends.duration_ns / LOOSE_SHARE;
}

static index_vector choose_set(struct matches *matches)
{
	AUTO(free) bool *none = NEW_ARRAY(bool, matches->host_count);
	VECTOR_EACH(pair, &matches->pairs)
		pair->is_ignored = is_loose(matches, pair);
	SCOPED(vector_release) index_vector by_traffic = largest_set(matches, none);
	bool wants_target = false;
	VECTOR_EACH(host, &matches->roster->hosts)
		wants_target |= host->has_target;
	find_islands(matches, none);
	if (by_traffic.count == matches->host_count) {
		VECTOR_EACH(pair, &matches->pairs)
			pair->is_ignored = false;
	} else {
		matches_assume(matches, by_traffic.count < 2 ||
						has_target(matches, &by_traffic) < wants_target);
		find_islands(matches, none);
	}
	return largest_set(matches, none);
}

struct error *matches_choose(struct matches *matches, struct messages *messages)
{
	index_vector set = choose_set(matches);
	if (set.count < 2) {
		free(set.items);
		return explain_failure(matches);
	}
	SCOPED(alignment_release) struct alignment alignment = { 0 };
	join(matches, set, &alignment);
	TRY(refuse_strangers(matches));
	for (uint32_t host = 0; host < matches->host_count; host++) {
		if (matches->hosts[host].joined != NO_INDEX)
			continue;
		AUTO(error_free) struct error *why = matches_explain(matches, host);
		warnings_add(&messages->warnings, "host_left_out", "'%s' is left out: %s; %s",
			     given(matches, host), why->message, why->hint);
	}
	drop_brief_hosts(matches, &alignment, &messages->warnings);
	struct window shared = shared_window(matches, &alignment);
	if (shared.to_ns <= shared.from_ns)
		return error_hint(error_new(ERROR_BAD_TRACE,
					    "at no time were '%s' and the others all recording",
					    given(matches, matches->by_joined.items[0])),
				  RECORD_TOGETHER_HINT);
	warn_of_short_window(matches, &alignment, &messages->warnings);
	for (size_t joined = 0; joined < alignment.hosts; joined++)
		alignment.clocks[joined].offset_ns -= shared.from_ns;
	messages->duration_ns = shared.to_ns - shared.from_ns;
	align_errors(&alignment, messages->duration_ns);
	publish(matches, &alignment, messages);
	return NULL;
}
