/*
 * While one host did not see, the waits for it on the others have no explanation, and every rate
 * across them would be skewed. So its gaps are gaps for all, unless it is a bystander.
 */
#include "analyzer/hosts/join_parts.h"

static interval_vector gaps_of(const struct joining *joining, const struct part *part)
{
	interval_vector gaps = { 0 };
	int64_t reached_ns = joining->whole->from_ns;
	VECTOR_EACH(seen, &part->timeline->observed) {
		int64_t start_ns = part_time(joining, part, seen->start_ns);
		if (start_ns > reached_ns)
			VECTOR_PUSH(&gaps, (struct interval){ reached_ns, start_ns });
		reached_ns = GREATER(reached_ns, part_time(joining, part, seen->end_ns));
	}
	if (reached_ns < joining->whole->to_ns)
		VECTOR_PUSH(&gaps, (struct interval){ reached_ns, joining->whole->to_ns });
	return gaps;
}

/* One that has little of the traffic, or saw next to nothing, is not worth the others' time. */
static bool is_bystander(const struct joining *joining, const struct part *part)
{
	const struct timeline *whole = joining->whole;
	double own = 0, all = 0;
	VECTOR_EACH(pair, &joining->messages->pairs) {
		all += 2 * (double)pair->messages;
		own += pair->hosts[0] == part->host || pair->hosts[1] == part->host
			       ? (double)pair->messages
			       : 0;
	}
	return RATIO(own * (double)joining->messages->hosts.count, all) <
		       whole->policy->core_share ||
	       RATIO(part->timeline->observed_ns, whole->to_ns - whole->from_ns) <
		       whole->policy->core_share;
}

bool join_find_gaps(struct joining *joining)
{
	const struct timeline *whole = joining->whole;
	int64_t window_ns = whole->to_ns - whole->from_ns, longest_ns = 0;
	size_t count = joining->messages->hosts.count;
	for (struct part *part = joining->parts; part < joining->parts + count; part++) {
		longest_ns = GREATER(longest_ns, part->timeline->observed_ns);
		SCOPED(vector_release) interval_vector own = gaps_of(joining, part);
		if (!own.count || is_bystander(joining, part))
			continue;
		part->blindness.lost_ns = part->timeline->lost_ns;
		VECTOR_EACH(gap, &own) {
			VECTOR_PUSH(&joining->gaps, *gap);
			part->blindness.shared_ns += interval_ns(*gap);
		}
	}
	intervals_unite(&joining->gaps);
	int64_t left_ns = window_ns;
	VECTOR_EACH(gap, &joining->gaps)
		left_ns -= interval_ns(*gap);
	if (RATIO(longest_ns - left_ns, window_ns) >= whole->policy->negligible_share)
		return true;
	for (size_t i = 0; i < count; i++)
		joining->parts[i].blindness = (struct blindness){ 0 };
	return false;
}
